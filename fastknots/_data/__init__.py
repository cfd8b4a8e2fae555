"""Users' columns to a few thousand weighted rows. Only this knows of dates, frames and Dask."""
