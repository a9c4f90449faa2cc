# What the shipped plugins need, in the versions that workflows/own-code.lock was made with.
pip install -q scikit-learn==1.9.1 numpy==2.4.6 scipy==1.17.1 pandas==3.1.2 pyarrow==27.0.0
apt_install r-base-core r-cran-jsonlite
