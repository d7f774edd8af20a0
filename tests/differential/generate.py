"""Invents clusters, and jobs for them, from a seed."""

import itertools
import random


def cluster(rng, accounting):
    """A few nodes of one or two sizes, and the settings that affect a job's shape."""
    sockets, cores = rng.choice([(1, 4), (2, 2), (2, 2), (2, 3), (2, 4), (1, 6)])
    threads = rng.choice([1, 1, 2])
    count = rng.choice([5, 6, 6])
    thin = {"sockets": sockets, "cores": cores, "threads": threads, "feature": "thin"}
    fat = dict(thin, cores=2 * cores, feature="fat")
    nodes = [thin] * count + [fat] * rng.choice([0, 0, 4])
    if rng.random() < 0.5:
        nodes.reverse()
    return {
        "nodes": nodes,
        "gpus": rng.choice([0, 0, 2, 4]),
        "max_mem_per_cpu": rng.choice([0, 0, 0, 1000]),
        "preemption": rng.choice([None, None, "CANCEL", "REQUEUE"]),
        "accounting": accounting,
    }


def cpus_of(node):
    return node["sockets"] * node["cores"] * node["threads"]


def job_size(rng, node_cpus, fills_nodes, options):
    """Adds the options for nodes and tasks. Returns the nodes, tasks per node and task width."""
    nodes = rng.choice([1, 1, 1, 2, 2, 2, 2, 3])
    width = rng.choice([1, 1, 1, 2, 2, 3, 4])
    width = min(width, max(node_cpus // rng.choice([1, 2, 2, 2]), 1))
    most = node_cpus // width
    per_node = rng.choice([most, most, most, max(most - 1, 1), rng.randint(1, most)])
    style = rng.choice(["n", "N n", "N per", "N per", "n per", "N", "N", "per", "range", ""])
    if fills_nodes:
        nodes, per_node, style = 2, most, rng.choice(["n", "N n", "N per"])
    if style in ("per", ""):
        nodes = 1
    if "N" in style:
        options["--nodes"] = nodes
    if style == "range":
        options["--nodes"] = f"{nodes}-{nodes + 1}"
    if style in ("n", "N n", "n per", "range"):
        options["--ntasks"] = nodes * per_node
    if "per" in style:
        options["--ntasks-per-node"] = per_node
    if width > 1:
        options["--cpus-per-task"] = width
    return nodes, per_node if style not in ("N", "") else 0, width


def job_extras(rng, site, node, size, options):
    nodes, per_node, _ = size
    memory = cpus_of(node) * 1000
    choice = rng.random()
    if choice < 0.35:
        options["--mem"] = rng.choice([memory // 4, memory // 2, memory * 9 // 10])
    elif choice < 0.55:
        options["--mem-per-cpu"] = rng.choice([200, 450, 900, 2000])
    if site["gpus"] and rng.random() < 0.6:
        gpus = rng.randint(1, site["gpus"])
        name, value = rng.choice(
            [
                ("--gres", f"gpu:{gpus}"),
                ("--gpus-per-node", gpus),
                ("--gpus", gpus * nodes),
                ("--gpus-per-task", 1),
            ]
        )
        options[name] = value
        if "--cpus-per-task" not in options and rng.random() < 0.2:
            options["--cpus-per-gpu"] = rng.choice([1, 2])
    if rng.random() < 0.15:
        options["--exclusive"] = None
    if rng.random() < 0.15:
        options["--partition"] = rng.choice(["small", "whole"])
    if rng.random() < 0.1:
        options["--exclude"] = f"n{rng.randint(1, len(site['nodes']))}"
    if site["accounting"] and rng.random() < 0.7:
        options["--qos"] = rng.choice(["nodes", "cpus", "group"])
    # Stock Slurm may pick either size of node, and these jobs would then differ by themselves.
    depends_on_node = not per_node or ("--mem" in options and "--nodes" not in options)
    mixed = site["nodes"][0] != site["nodes"][-1]
    if mixed and (depends_on_node or node["feature"] == "fat" or rng.random() < 0.3):
        options["--constraint"] = node["feature"]


def srun_step(rng, size, job):
    nodes, per_node, width = size
    per_node = per_node or rng.choice([1, 2, 4])
    tasks = nodes * per_node
    styles = [
        {},
        {},
        {"--ntasks": tasks},
        {"--nodes": nodes, "--ntasks": tasks},
        {"--ntasks-per-node": per_node},
        {"--nodes": nodes, "--ntasks-per-node": per_node},
        {"--nodes": 1, "--ntasks": per_node},
        {"--ntasks": rng.randint(1, tasks)},
        # Not times 1, which asks for a task on every node that the job really has.
        {"--nodes": "$SLURM_JOB_NUM_NODES", "--ntasks": f"$((SLURM_NNODES * {max(per_node, 2)}))"},
        {"--nodes": nodes, "--ntasks": nodes, "--cpus-per-task": per_node * width},
        {"--ntasks": max(tasks // 2, 1), "--cpus-per-task": 2 * width},
    ]
    options = rng.choice(styles)
    if width > 1 and rng.random() < 0.6:
        options.setdefault("--cpus-per-task", width)
    choice = rng.random()
    if choice < 0.15:
        options["--mem"] = job.get("--mem", 400 * per_node) // rng.choice([1, 2])
    elif choice < 0.2:
        options["--mem-per-cpu"] = 100
    if rng.random() < 0.1:
        options["--hint"] = rng.choice(["nomultithread", "multithread"])
    if rng.random() < 0.1:
        options[rng.choice(["--exact", "--overlap"])] = None
    if rng.random() < 0.1:
        options["--distribution"] = rng.choice(["cyclic", "block"])
    return {"launcher": "srun", "options": options}


def mpirun_step(rng, size):
    nodes, per_node, _ = size
    launcher, each = rng.choice([("mpirun.openmpi", "-npernode"), ("mpirun.mpich", "-ppn")])
    per_node = per_node or 2
    options = rng.choice(
        [{}, {}, {}, {"-n": nodes * per_node}, {"-n": rng.randint(1, nodes * per_node)}, {each: per_node}]
    )
    return {"launcher": launcher, "options": options}


def counts_by_nodes(step):
    options = step["options"]
    return "-ppn" in options or "-npernode" in options or "$" in str(options.get("--ntasks"))


def case(rng, site):
    """A job as its user would write it for stock Slurm, and the way in which it meets Weft."""
    node = rng.choice(site["nodes"])
    options = {}
    node_cpus = cpus_of(node)
    if node["threads"] > 1 and rng.random() < 0.4:
        name, value = rng.choice([("--hint", "nomultithread"), ("--threads-per-core", 1)])
        options[name] = value
        node_cpus //= node["threads"]
    layout = rng.choice(["--stripe"] * 5 + ["--spread"] * 3 + ["--stripe=1", "--stripe=auto", "", ""])
    # Weft chooses lanes only for a job that fills its nodes, so make most such jobs candidates.
    candidate = layout in ("", "--stripe=auto") and rng.random() < 0.75
    size = job_size(rng, node_cpus, candidate, options)
    job_extras(rng, site, node, size, options)
    if options.get("--partition") == "whole" and layout in ("--stripe", "--stripe=1"):
        layout = "--spread"
    if "--exclusive" in options and layout == "--stripe=1":
        layout = "--stripe"  # with a lane's number, such a job is meant to keep its nodes
    command = rng.choice(["sbatch"] * 4 + ["salloc", "srun"])
    if layout in ("", "--stripe=auto"):
        command = "sbatch"
    steps = [
        mpirun_step(rng, size) if rng.random() < 0.2 else srun_step(rng, size, options)
        for _ in range(0 if command == "srun" else rng.choice([1, 2]))
    ]
    # salloc shows Weft no script, so it cannot refuse one that counts by nodes.
    if command == "salloc" and any(counts_by_nodes(step) for step in steps):
        command = "sbatch"
    if candidate and rng.random() < 0.6:
        steps = [dict(step, options={}) for step in steps]
    return {"command": command, "layout": layout, "options": options, "steps": steps}


def cases(seed, accounting):
    """One cluster, and endless cases for it."""
    rng = random.Random(seed)
    site = cluster(rng, accounting)
    return site, (case(rng, site) for _ in itertools.count())
