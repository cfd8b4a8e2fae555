FitFailure=fit_many=None
