// Package examplestest runs the programs in examples/ under a real Dask cluster, Airflow and Dagster.
// It has only tests.
package examplestest
