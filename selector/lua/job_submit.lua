-- Admits jobs to lanes on stock cons_tres. The site's job_submit.lua loads this with dofile() after
-- its own functions, which then run first. See doc/lua.md.

local module = debug.getinfo(1, "S").source:match("^@(.*/)") .. "lua_weft.so"
local table_path = weft_site_table or "/var/lib/weft/site-table"

local site_submit = assert(slurm_job_submit, "define slurm_job_submit first")

-- Slurm lists these as NAME=VALUE.
local function find_filtered(job)
    for _, entry in pairs(job.spank_job_env or {}) do
        local value = entry:match("^SPANK_WEFT_FILTERED=(.*)")
        if value then
            return value
        end
    end
    return nil
end

local function admit(job, environment)
    local filtered = find_filtered(job)
    if not filtered then
        return "accepted"
    end
    local submit = assert(package.loadlib(module, "weft_job_submit"))
    return submit(job, environment, filtered, table_path)
end

function slurm_job_submit(job, ...)
    local status = site_submit(job, ...)
    if type(status) == "number" and status ~= slurm.SUCCESS then
        return status
    end
    local environment = job.script and job.environment or {}
    local ran, outcome, message = pcall(admit, job, environment)
    if not ran or outcome == "failed" then
        local cause = tostring(ran and message or outcome)
        slurm.log_error("weft: the job runs as a plain job: %s", cause)
        outcome, message = "off", "lanes are not available now, so the job runs as a plain job"
    end
    if outcome == "off" then
        environment.SLURM_WEFT_OFF = "1"
    end
    if message then
        slurm.log_user("weft: %s", message)
    end
    return outcome == "refused" and slurm.ERROR or slurm.SUCCESS
end
