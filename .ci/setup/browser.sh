# The report is loaded in Debian's Chromium, which Playwright drives.
apt_install chromium fonts-liberation
pip install -q playwright
