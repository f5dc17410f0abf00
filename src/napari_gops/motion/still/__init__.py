"""A fixed camera or a microscope: what moves is what departs from the empty scene."""
