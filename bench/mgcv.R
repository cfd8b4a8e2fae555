# Rscript mgcv.R FOLDER BASIS K FAMILY: fits each set in rows.csv by REML, and predicts at those in places.csv.
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
path <- function(name) file.path(arguments[1], name)
rows <- read.csv(path("rows.csv"))
places <- read.csv(path("places.csv"))
basis <- arguments[2]
k <- as.integer(arguments[3])
family <- arguments[4]
invisible(gam(y ~ s(x), data = data.frame(x = 1:50, y = sin(1:50))))  # Loads the package's code before timing.
results <- lapply(unique(rows$set), function(set) {
  data <- rows[rows$set == set, ]
  seconds <- system.time(gcFirst = FALSE,
    fit <- if (nrow(data) > 5000) bam(y ~ s(x, bs = basis, k = k), family, data, discrete = TRUE)
           else gam(y ~ s(x, bs = basis, k = k), family, data, method = "REML")
  )[["elapsed"]]
  at <- predict(fit, places[places$set == set, ], type = "response", se.fit = TRUE)
  data.frame(set = set, value = at$fit, se = at$se.fit, seconds = seconds)
})
write.csv(do.call(rbind, results), path("fits.csv"), row.names = FALSE)
