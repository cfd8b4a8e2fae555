smooth=None
