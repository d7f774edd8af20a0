std = "min"
max_line_length = 100
-- What Slurm and the site provide, and what Slurm calls.
read_globals = { "slurm", "weft_site_table" }
globals = { "slurm_cli_setup_defaults", "slurm_cli_pre_submit", "slurm_job_submit" }
