# shellcheck shell=bash
# A real slurmdbd and MariaDB for contrib/sandbox --accounting. sandboxctl sources this inside the
# sandbox, where the default ports are free, and everything ends with the sandbox.

# accounting_is_ready NAME PID COMMAND...: exits if the daemon has died.
accounting_is_ready() {
    kill -0 "$2" 2>/dev/null || die "$1 failed to start: $(tail -n 15 "$SANDBOX_DIR/log/$1.out")"
    "${@:3}"
}

# accounting_launch NAME COMMAND...
accounting_launch() {
    setsid "${@:2}" </dev/null >"$SANDBOX_DIR/log/$1.out" 2>&1 3>&- 4>&- &
    disown
}

accounting_start_database() {
    local socket=$SANDBOX_DIR/run/mariadb.socket
    # The data are temporary, so nothing is synced to disk.
    local options=(--no-defaults --user="$(id -un)" --datadir="$SANDBOX_DIR/database" --skip-name-resolve
        --debug-no-sync --innodb-flush-method=nosync --innodb-flush-log-at-trx-commit=0
        --innodb-file-per-table=0 --innodb-log-file-size=8M --innodb-stats-persistent=0)
    # slurmdbd keeps procedures in the system tables.
    quietly "$SANDBOX_DIR/log/mariadb-install.out" mariadb-install-db "${options[@]}" --skip-test-db
    # Only the sandbox can reach the database, so it needs no users.
    accounting_launch mariadb mariadbd "${options[@]}" --socket="$socket" --bind-address=127.0.0.1 \
        --skip-grant-tables
    await "starting mariadb" accounting_is_ready mariadb $! test -S "$socket"
    # Any local user could open the socket. slurmdbd connects by TCP, inside the sandbox.
    rm "$socket"
}

accounting_start() {
    local program conf=$SANDBOX_DIR/slurmdbd.conf
    for program in mariadbd slurmdbd sacctmgr; do
        command -v "$program" >/dev/null || die "--accounting requires $program; run contrib/setup"
    done
    accounting_start_database

    install -m 600 /dev/stdin "$conf" <<END
AuthInfo=socket=$SANDBOX_DIR/run/munge.socket
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=$(id -un)
PidFile=$SANDBOX_DIR/run/slurmdbd.pid
LogFile=$SANDBOX_DIR/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
END
    cat >>"$SLURM_CONF" <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$SANDBOX_DIR/run/munge.socket
END
    accounting_launch slurmdbd slurmdbd -D
    await "starting slurmdbd" accounting_is_ready slurmdbd $! \
        grep -q ":$(printf %04X 6819) 0*:0000 0A" /proc/net/tcp
    quietly "$SANDBOX_DIR/log/sacctmgr.out" sacctmgr --immediate add cluster sandbox
}
