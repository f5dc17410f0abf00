"""The tables that detection, linking and motion share."""
