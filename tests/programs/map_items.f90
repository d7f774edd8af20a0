! weft_map from Fortran, with all of the items on rank 0.
module items
    use, intrinsic :: iso_c_binding
    implicit none
contains
    subroutine iterate(start, result, rate) bind(c)
        real(c_double), intent(in) :: start, rate
        real(c_double), intent(out) :: result
        integer :: i
        result = start
        do i = 1, 200000
            result = rate * result * (1 - result)
        end do
    end subroutine
end module

program map
    use mpi
    use weft
    use items
    implicit none
    real(c_double), target :: starts(400), results(400), rate = 3.9d0
    real(c_double) :: expected
    integer :: rank, status, i, count

    call MPI_Init(status)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
    count = merge(size(starts), 0, rank == 0)
    starts = [(i / 500d0, i = 1, size(starts))]
    call weft_map(MPI_COMM_WORLD, c_funloc(iterate), int(count, c_int64_t), c_loc(starts), c_sizeof(rate), &
                  c_loc(results), c_sizeof(rate), c_loc(rate), status)
    if (status /= 0) error stop 'weft_map failed'
    do i = 1, count
        call iterate(starts(i), expected, rate)
        if (expected /= results(i)) error stop 'a result differs'
    end do
    call MPI_Finalize(status)
end program
