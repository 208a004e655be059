"""Work on several cores or machines. It knows nothing of search.

`jobs` runs independent tasks, and `actors` keeps objects that answer many calls. Each does so on
this machine or on a `cluster`. Dask is imported only once a cluster is asked for.
"""
