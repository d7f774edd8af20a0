-- Reshapes jobs and steps inside srun, sbatch and salloc. The site's cli_filter.lua loads this with
-- dofile() after its own functions, which then run first. See doc/lua.md.

local module = debug.getinfo(1, "S").source:match("^@(.*/)") .. "lua_weft.so"

local function call(name, ...)
    return assert(package.loadlib(module, name))(...)
end

local site_setup_defaults =
    assert(slurm_cli_setup_defaults, "define slurm_cli_setup_defaults first")
local site_pre_submit = assert(slurm_cli_pre_submit, "define slurm_cli_pre_submit first")

local component_seen = false

function slurm_cli_setup_defaults(options, ...)
    if component_seen then
        pcall(call, "weft_next_component")
    end
    return site_setup_defaults(options, ...)
end

function slurm_cli_pre_submit(options, component)
    local status = site_pre_submit(options, component)
    if type(status) == "number" and status ~= slurm.SUCCESS then
        return status
    end
    component_seen = options.type == "sbatch"
    local ran, outcome, message = pcall(call, "weft_cli_filter", options.type, component)
    if not ran or outcome == "failed" then
        -- Only a user who has asked for something needs to know.
        local asked = os.getenv("SLURM_WEFT_GIVEN") or os.getenv("WEFT_STRIPE")
            or os.getenv("WEFT_SPREAD")
        local log = asked and slurm.log_error or slurm.log_verbose
        log("weft: lanes disabled: %s", tostring(ran and message or outcome))
    elseif message then
        io.stderr:write("weft: ", message, "\n")
    end
    return ran and outcome == "refused" and slurm.ERROR or slurm.SUCCESS
end
