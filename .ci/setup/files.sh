# The programs whose files labbook reads, and which read labbook's: pandas, polars, DuckDB and WEKA.
pip install -q pandas pyarrow polars duckdb
command -v javac >/dev/null || apt_install default-jdk-headless

export LABBOOK_WEKA_JAR="$LABBOOK_TOOLS/weka/weka/lib/weka.jar"
[ -f "$LABBOOK_WEKA_JAR" ] || pip install -q --no-deps --target "$LABBOOK_TOOLS/weka" python-weka-wrapper3==0.3.3

export LABBOOK_WEKA_EXAMPLES="$LABBOOK_TOOLS/weka-examples/usr/share/doc/weka/examples"
if [ ! -d "$LABBOOK_WEKA_EXAMPLES" ]; then
  (cd "$LABBOOK_TOOLS" && apt-get update -qq && apt-get download -qq weka && dpkg-deb -x weka_*.deb weka-examples)
fi
