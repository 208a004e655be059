"""Work on several cores or machines. It knows nothing of search.

`jobs` runs independent tasks, and `crews` keeps objects that answer many calls. Each does so on
this machine or on a `cluster`. Only the `dask_` modules import Dask.
"""
