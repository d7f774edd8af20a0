# shellcheck shell=bash
# Inputs for real programs on two ranks. Each function writes them in the current directory, and
# sets the array `workload` to the command.

# lammps_workload imbalanced|balanced STEPS [WIDTH]: a melt of 40 WIDTH^2 atoms, of which a slab
# has a longer cutoff. With the default width of 10 it is LAMMPS's example in.balance.neigh.static,
# without the balancing.
lammps_workload() {
    local slab='3 6' width=${3:-10}
    [[ $1 == imbalanced ]] || slab='2.4 7.1'
    cat >"in.$1" <<EOF
units lj
processors * 1 1
lattice fcc 0.8442
region box block 0 10 0 $width 0 $width
create_box 2 box
create_atoms 1 box
mass * 1.0
region slab block $slab 0 $width 0 $width
set region slab type 2
velocity all create 1.0 \${seed}
pair_style lj/cut 2.5
pair_coeff * * 1.0 1.0 2.5
pair_coeff * 2 1.0 1.0 5.0
neighbor 0.3 bin
neigh_modify every 2 delay 4 check yes
fix 1 all nve
thermo 50
thermo_modify format float %.17g
run $2
EOF
    workload=(lmp -in "in.$1" -log none -nocite -var seed "${seed:-1}")
}

# gromacs_workload STEPS: a slab of water that lies mostly in one rank's half of the box. Set
# OMP_NUM_THREADS for it.
gromacs_workload() {
    if [[ ! -e slab.tpr ]]; then
        printf '%s\n' '#include "oplsaa.ff/forcefield.itp"' '#include "oplsaa.ff/spce.itp"' \
            '[ system ]' slab '[ molecules ]' >slab.top
        printf '%s\n' 'dt = 0.001' 'coulombtype = reaction-field' 'rcoulomb = 1.2' 'rvdw = 1.2' \
            'gen-vel = yes' 'gen-seed = 1' 'tcoupl = v-rescale' 'tc-grps = System' 'tau-t = 0.1' \
            'ref-t = 300' >slab.mdp
        {
            gmx solvate -cs spc216 -box 6 5 5 -o water.gro -p slab.top &&
                gmx editconf -f water.gro -box 10 5 5 -noc -translate 0.1 0 0 -o slab.gro &&
                gmx grompp -f slab.mdp -c slab.gro -p slab.top -o slab.tpr -maxwarn 1
        } >gromacs.log 2>&1 || return
    fi
    workload=(gmx_mpi -nobackup mdrun -s slab.tpr -nsteps "$1" -dlb no -dd 2 1 1 -pin off -noconfout)
}

# espresso_workload: silicon, with its three k-points shared between two pools.
espresso_workload() {
    [[ -e Si.UPF ]] || ld1.x >ld1.log 2>&1 <<EOF || return
&input title='Si', zed=14, rel=0, config='[Ne] 3s2 3p2', iswitch=3, dft='PZ' /
&inputp pseudotype=1, file_pseudopw='Si.UPF', lloc=1, tm=.true. /
2
3S 1 0 2.00 0.00 2.20 2.20
3P 2 1 2.00 0.00 2.20 2.20
EOF
    cat >si.in <<EOF
&control pseudo_dir='.', outdir='.', disk_io='none' /
&system ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=120 /
&electrons conv_thr=1e-13, mixing_beta=0.1, mixing_ndim=2 /
ATOMIC_SPECIES
Si 28.086 Si.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 0 0 0
EOF
    # shellcheck disable=SC2034 # the caller reads it
    workload=(pw.x -npool 2 -input si.in)
}
