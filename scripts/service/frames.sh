large+=(frames)

# What the Python package is built and tested with: data frames, Dask, Dagster, a notebook's kernel, and PyIceberg as the judge.
packages_frames() { echo python=3.13 uv; }
install_frames() {
	"$bin/uv" pip install --quiet --python "$bin/python" --only-binary :all: \
		'pytest==9.*' 'mypy==1.*' pip build hatchling hatch-vcs ipykernel \
		'pyarrow==27.*' 'pandas==3.1.*' 'polars==2.1.*' 'duckdb==2.0.*' 'pyiceberg==0.12.*' pytz \
		'dask[dataframe,distributed]==2026.11.*' 'dagster==1.13.*'
}
env_frames() { export_line ONCEBERG_TEST_FRAMES "$bin/python"; }
