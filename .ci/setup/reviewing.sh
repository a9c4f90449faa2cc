# The reference reader of RO-Crates.
pip install -q rocrate
