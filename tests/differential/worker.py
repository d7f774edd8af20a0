"""Runs in a sandbox. Reads a case from each line of input, runs it, and prints what happened."""

import getpass
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

REPORT = Path(__file__).resolve().with_name("report")
OUTPUT = Path("output")
JOB_LIMIT_S = 180
# On an empty cluster, a job with one of these reasons waits for ever.
HOPELESS = re.compile("Limit|Max|Grp|Config|Constraints|ReqNodeNotAvail")
# One with this reason does too, unless the controller is still clearing its nodes.
RESOURCES_LIMIT_S = 20


def words(options):
    """The options as the words of a shell command."""
    result = []
    for name, value in options.items():
        if value is None:
            result.append(name)
        else:
            result += [f"{name}={value}"] if name.startswith("--") else [name, str(value)]
    return result


def script_of(case):
    lines = ["#!/bin/bash"]
    for number, step in enumerate(case["steps"]):
        fixed = {"srun": ["--immediate=8"], "mpirun.openmpi": ["--bind-to", "none"]}
        launcher = [step["launcher"], *fixed.get(step["launcher"], []), *words(step["options"])]
        lines.append(f"timeout 60 {' '.join(launcher)} {shlex.quote(str(REPORT))} {number}")
        lines.append(f"echo status {number} $?")
    return "\n".join([*lines, "echo end ${WEFT_STRIPE-}${WEFT_SPREAD-}", ""])


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)


def queue(*options):
    return run("squeue", "--noheader", "--format=%T %r", *options).stdout.strip()


def clear_queue():
    if queue():
        run("scancel", f"--user={os.getuid()}")
        while queue():
            time.sleep(0.1)


def occupy(site, case, uses_weft):
    """Starts a job that this one has to preempt, or one beside which it can only have a lane."""
    options = [f"--nodes={len(site['nodes'])}", "--ntasks-per-node=1", "--mem=10"]
    if case.get("alone"):
        return
    if uses_weft and not site["lua"] and case["layout"] in ("", "--stripe=auto"):
        options += ["--stripe=0", "--stripe-class=compute"]
    elif uses_weft and site["preemption"]:
        options += ["--partition=low", "--exclusive"]
    else:
        return
    run("salloc", "--no-shell", "--job-name=other", "--immediate=30", *options).check_returncode()


def await_job(is_over, yields):
    """Returns the reason why the job will never start, or None."""
    start = checked = time.monotonic()
    while not is_over():
        time.sleep(0.03)
        now = time.monotonic()
        if now - checked < 0.7:
            continue
        checked = now
        state = queue("--name=case")
        waits = state.startswith("PENDING") and "None" not in state
        if waits and yields:
            run("scancel", "--name=other")
        if HOPELESS.search(state) or now - start > (RESOURCES_LIMIT_S if waits else JOB_LIMIT_S):
            return state or "gone"
    return None


def execute(site, case, uses_weft):
    occupy(site, case, uses_weft)
    Path("script").write_text(script_of(case))
    OUTPUT.write_text("")
    command = [case["command"], "--job-name=case", *words(case["options"])]
    if uses_weft and case["layout"]:
        command.append(case["layout"])
    if case["command"] == "sbatch":
        said = run(*command, f"--output={OUTPUT}", "--open-mode=append", "script")
        result = {"accepted": said.returncode == 0, "said": said.stderr, "waits": None}
        if result["accepted"]:
            result["waits"] = await_job(
                lambda: re.search("^end", OUTPUT.read_text(), re.MULTILINE),
                case["layout"] in ("", "--stripe=auto"),
            )
    else:
        command += ["bash", "script"] if case["command"] == "salloc" else [REPORT, "0"]
        with OUTPUT.open("a") as out:
            job = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
            waits = await_job(lambda: job.poll() is not None, False)
            clear_queue()
            job.wait()
            if case["command"] == "srun":
                print("status 0", job.returncode, file=out)
        said = OUTPUT.read_text()
        refused = re.search("Unable to allocate|submit/allocate failed|cli_filter plugin", said)
        started = re.search("Granted job|^task", said, re.MULTILINE)
        result = {"accepted": bool(started or not refused), "said": said, "waits": waits}
    clear_queue()
    return dict(result, output=OUTPUT.read_text())


def prepare(site):
    # With this record of earlier gains, automatic jobs get lanes at once.
    yield_file = Path(__file__).resolve().parents[1] / "data/yield-1.txt"
    if site["weft"] and not site["lua"]:
        subprocess.run(["sandboxctl", "stop", "slurmctld"], check=True)
        Path(os.environ["SANDBOX_DIR"], "state/weft-yield").write_text(yield_file.read_text())
        subprocess.run(["sandboxctl", "start", "slurmctld"], check=True)
    if site["accounting"]:
        for entry in [
            "qos nodes MaxTRESPerJob=node=3",
            "qos cpus MaxTRESPerUser=cpu=12",
            "qos group GrpTRES=node=4,mem=9000",
            "account sea QOS=normal,nodes,cpus,group",
            f"user {getpass.getuser()} Account=sea",
        ]:
            subprocess.run(["sacctmgr", "-iQ", "add", *entry.split()], check=True, stdout=subprocess.DEVNULL)
        os.environ.update(dict.fromkeys(["SBATCH_ACCOUNT", "SALLOC_ACCOUNT", "SLURM_ACCOUNT"], "sea"))
        while run("sbatch", "--test-only", "--qos=group", "--wrap=true").returncode:
            time.sleep(0.2)
    while set(run("sinfo", "--noheader", "--format=%T").stdout.split()) != {"idle"}:
        time.sleep(0.2)


def main():
    os.chdir(os.environ["TMPDIR"])
    site = json.loads(sys.stdin.readline())
    prepare(site)
    for line in sys.stdin:
        print(json.dumps(execute(site, json.loads(line), site["weft"])), flush=True)


if __name__ == "__main__":
    main()
