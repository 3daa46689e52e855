large+=(airflow)

# The test starts its own Airflow, on the postgres service. Airflow 3.1 does not start with SQLAlchemy 2.1.
packages_airflow() { echo python=3.12 apache-airflow=3.1.8 'sqlalchemy<2.1' psycopg2 pyarrow-core; }
env_airflow() { export_line ONCEBERG_TEST_AIRFLOW "$bin/airflow"; }
