"""Users' columns to checked numbers. The only place that knows of dates, frames and Dask."""
