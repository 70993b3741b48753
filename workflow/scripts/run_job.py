"""The entry point of every stage: run_job.py STUDY JOB_FILE USER_FOLDER.

For a frozen study, `qreferee` is the archived package. Every release's worker runs as a module.
"""

import runpy

runpy.run_module("qreferee.worker", run_name="__main__", alter_sys=True)
