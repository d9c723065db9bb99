"""The files that the studies read and write.

sources       downloads the public data sets, and checks them
results       the tables that the notebooks have saved
paper_files   where the notebooks and those tables are, in a checkout or a wheel
run_cache     results that the notebooks of one `agency reproduce` share
"""
