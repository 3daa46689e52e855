large+=(pyspark)

# The spark service's Python, in which the Python package's test starts a cluster of its own.
prefix_pyspark() { echo spark; }
env_pyspark() { export_line ONCEBERG_TEST_PYSPARK "$bin/python"; }
