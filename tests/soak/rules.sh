# shellcheck shell=bash disable=SC2154 # jobs.sh sets lane_cpus
# The rules on pairs, checked against what Slurm itself says has been allocated.

# broken_rules LANE_CPUS: reads `scontrol -d show job`, one job to a line, and prints each breach
# among the running jobs. It assumes weft_share=account, and that moth may not run beside lamp.
broken_rules() {
    awk -v lane_cpus="$1" '
        function expand(ranges, out,    parts, ends, i, n, count) {
            split("", out)
            for (i = split(ranges, parts, ","); i > 0; i--) {
                if (split(parts[i], ends, "-") == 1)
                    ends[2] = ends[1]
                for (n = ends[1] + 0; n <= ends[2] + 0; n++)
                    out[n] = ++count
            }
            return count
        }
        function field(name) {
            return match($0, " " name "=[^ ]*") ? substr($0, RSTART, RLENGTH) : ""
        }
        function breach(a, b) {
            if (layout[a] == "spread" || layout[b] == "spread")
                return "spread"
            if (protected[a] && (protected[b] || !layout[b]) || protected[b] && !layout[a])
                return "promise"
            if (!layout[a] || !layout[b])
                return ""
            if (account[a] != account[b])
                return "owner"
            if (isolated[a] != isolated[b])
                return "lane-kind"
            return name[a] name[b] ~ /moth.*lamp|lamp.*moth/ ? "slowdown" : ""
        }
        / JobState=SUSPENDED / { suspended++ }
        / JobState=RUNNING / {
            job = $1
            layout[job] = /layout:stripe/ ? "stripe" : /layout:spread/ ? "spread" : ""
            protected[job] = layout[job] && /protect_permille:/
            isolated[job] = /,isolate:/
            account[job] = field("Account")
            name[job] = field("JobName")
            for (f = 1; f < NF; f++) {
                if ($f !~ /^Nodes=/ || $(f + 1) !~ /^CPU_IDs=/)
                    continue
                list = $f; gsub(/Nodes=|[n\[\]]/, "", list); expand(list, nodes)
                if (expand(substr($(f + 1), 9), cpus) < lane_cpus && layout[job])
                    print "part of a lane: " job " " $f " " $(f + 1)
                for (node in nodes) {
                    for (i = 1; i <= jobs_on[node]; i++) {
                        pairs++
                        if (rule = breach(job_on[node, i], job))
                            print rule ": " job_on[node, i] " and " job " on n" node
                    }
                    job_on[node, ++jobs_on[node]] = job
                    for (cpu in cpus) {
                        if ((node, cpu) in holder)
                            print "allocated twice: n" node " CPU " cpu ": " holder[node, cpu] " and " job
                        holder[node, cpu] = job
                        seen++
                    }
                }
            }
        }
        END { print seen + 0, pairs + 0, suspended + 0 >>"allocations-seen" }'
}

# scontrol fails, or even crashes, if the controller stops between its two requests.
rules_check() {
    scontrol --details --oneliner show job | broken_rules "$lane_cpus" >>broken-rules || true
}

rules_prepare() {
    : >broken-rules
    printf '%s\n' job,partner,speedup moth,idle,1.1 lamp,idle,1.1 moth,lamp,0.5 lamp,moth,0.5 >speedups.csv
    weft profiles import speedups.csv >/dev/null
    sandboxctl restart slurmctld
}
