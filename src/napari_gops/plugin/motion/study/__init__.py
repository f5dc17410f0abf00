"""A study in the dock: the table of trials, the review list and the plot by group."""
