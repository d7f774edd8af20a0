! The Fortran module, and a Fortran program's view of its OpenMP team, on two ranks.
program api
    use, intrinsic :: iso_c_binding, only: c_int, c_int64_t
    use mpi_f08
    use omp_lib
    use weft
    implicit none
    interface
        integer(c_int) function usleep(microseconds) bind(c)
            import
            integer(c_int), value :: microseconds
        end function
    end interface
    type(weft_balancer) :: balancer
    character(len=20) :: name = "step"
    double precision :: share
    integer :: rank, advice, told, threads
    integer(c_int64_t) :: step

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    told = omp_get_max_threads()
    threads = 0
    !$omp parallel reduction(+:threads)
    threads = threads + 1
    !$omp end parallel
    if (threads /= told) error stop "the team is not the size that was told"

    call weft_balancer_create(MPI_COMM_WORLD%MPI_VAL, balancer)
    call weft_balancer_restart(balancer)
    do step = 1, 2000
        call weft_region_begin(name)
        if (usleep(merge(30000, 1000, rank == 0)) /= 0) error stop "cannot sleep"
        call weft_region_end("step")
        call weft_rebalance(balancer, 100d0, share, advice)
        call weft_progress(step, 0_c_int64_t)
        if (advice == WEFT_MOVE .and. (share < 0.5 .eqv. rank == 0)) exit
    end do
    if (advice /= WEFT_MOVE) error stop "no move was advised"
    if (abs(weft_criticality()) > 1) error stop "the criticality is out of range"
    call weft_balancer_destroy(balancer)
    if (rank == 0) print "(i0)", threads
    call MPI_Finalize()
end program
