"""Judges what a job's tasks reported under Weft by what they reported under stock Slurm."""

import math
import re
from collections import defaultdict

from generate import cpus_of

DEFAULT_MEM_PER_CPU = 500
TASK = re.compile(r"^task (\d+) (\S+) (\S+) (\d+) (\S+)$", re.MULTILINE)


def step_of(result, number):
    """The step's tasks on each node, or None if it failed."""
    if not re.search(f"^status {number} 0$", result["output"], re.MULTILINE):
        return None
    nodes = defaultdict(list)
    for step, host, memory_kb, cpus, gpus in TASK.findall(result["output"]):
        if int(step) == number:
            nodes[host].append(
                {
                    "memory": math.inf if memory_kb == "unlimited" else int(memory_kb) / 1024,
                    "cpus": int(cpus),
                    "gpus": {gpu for gpu in gpus.split(",") if gpu.isdigit()},
                }
            )
    return nodes or None


def least_memory(nodes):
    return min(tasks[0]["memory"] / len(tasks) for tasks in nodes.values())


def least_gpus(nodes):
    return min(len(set().union(*(t["gpus"] for t in tasks))) / len(tasks) for tasks in nodes.values())


def requested_memory(case, step, stock):
    """What each task asked for. A task can also use what its step leaves of the job's memory."""
    options = {**case["options"], **step["options"]}
    if step["launcher"] != "srun":
        return 0
    if "--mem" in step["options"] or ("--mem" in options and "--mem-per-cpu" not in step["options"]):
        # With a range of nodes, either Slurm may give the job the fewest.
        fewest, _, most = str(case["options"].get("--nodes", "")).partition("-")
        tasks = sum(len(tasks) for tasks in stock.values())
        crowded = options["--mem"] / math.ceil(tasks / int(fewest)) if most else math.inf
        return min(least_memory(stock), crowded)
    width = max(case["options"].get("--cpus-per-task", 1), step["options"].get("--cpus-per-task", 1))
    return min(least_memory(stock), width * options.get("--mem-per-cpu", DEFAULT_MEM_PER_CPU))


def fits(site, nodes, step, parts):
    """Whether the tasks on each node fit one of its `parts`."""
    for host, tasks in nodes.items():
        node = site["nodes"][int(host[1:]) - 1]
        if len(tasks) * step["options"].get("--cpus-per-task", 1) > cpus_of(node) // parts:
            return False
    return True


def step_difference(site, case, step, stock, weft, on_lanes):
    if weft is None:
        return "a step fails"
    before, after = ([task for tasks in nodes.values() for task in tasks] for nodes in (stock, weft))
    if len(before) != len(after):
        return f"tasks: {len(after)} instead of {len(before)}"
    if step["launcher"] == "srun" and before[0]["cpus"] != after[0]["cpus"]:
        return f"CPUs: {after[0]['cpus']} instead of {before[0]['cpus']}"
    if on_lanes and fits(site, stock, step, 1) and not fits(site, weft, step, 2):
        return "crowded: more tasks on a node than its lane has CPUs for"
    if least_memory(weft) + 1 < requested_memory(case, step, stock):
        return f"memory: {least_memory(weft):.0f} MB instead of {least_memory(stock):.0f}"
    # A step that is narrower than its job can also use the GPUs that it leaves over.
    if (
        step["launcher"] == "srun"
        and "--ntasks" not in step["options"]
        and least_gpus(weft) < least_gpus(stock)
    ):
        return f"GPUs: {least_gpus(weft):.2f} instead of {least_gpus(stock):.2f}"
    return None


def is_on_lanes(case, weft):
    return case["layout"] not in ("", "--stripe=auto") or "\nend yes" in weft["output"]


def judge(site, case, stock, weft):
    """Returns a word for the outcome, and the difference if there is one."""
    asked = case["layout"] not in ("", "--stripe=auto")
    steps = case["steps"] or [{"launcher": "srun", "options": case["options"]}]
    if not weft["accepted"]:
        if asked and re.search("weft: cannot .*; ", weft["said"]):
            return "refused", None
        # The Lua scripts do not count the nodes that a job excludes, and Slurm then refuses it.
        if asked and site["lua"] and "--exclude" in case["options"]:
            return "refused", None
        return "refused", "refused without a cause and a fix"
    if weft["waits"]:
        return "waits", f"never starts: {weft['waits']}"
    if asked and len(re.findall("weft: (striped|spread): ", weft["said"])) != 1:
        return "silent", "the submission does not say what the job became"

    on_lanes = is_on_lanes(case, weft)
    # salloc shows Weft no script, so there a step can only be told when it starts.
    told = case["command"] == "salloc" and re.search(
        "^weft: (this|cannot start the) step", weft["output"], re.MULTILINE
    )
    for number, step in enumerate(steps):
        before = step_of(stock, number)
        if before and (
            difference := step_difference(site, case, step, before, step_of(weft, number), on_lanes)
        ):
            return ("told", None) if told else ("differs", difference)
    return ("same on lanes" if asked else "same on chosen lanes") if on_lanes else "same as written", None


def stock_runs(case, stock):
    """Only a job that stock Slurm runs whole says what Weft has to do."""
    steps = range(max(len(case["steps"]), 1))
    return stock["accepted"] and not stock["waits"] and all(step_of(stock, number) for number in steps)
