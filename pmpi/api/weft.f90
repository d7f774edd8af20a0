! Weft's interface for Fortran; see weft(3). The module holds only interfaces and constants, so it
! has no object code, and this file can be compiled afresh for any compiler.
module weft
    use, intrinsic :: iso_c_binding, only: c_double, c_funptr, c_int, c_int64_t, c_ptr, c_size_t
    implicit none
    private :: c_double, c_funptr, c_int, c_int64_t, c_ptr, c_size_t

    integer, parameter :: WEFT_UNSURE = -1, WEFT_NOT_CRITICAL = 0, WEFT_CRITICAL = 1
    integer, parameter :: WEFT_ERROR = -1, WEFT_KEEP = 0, WEFT_MOVE = 1

    type, bind(c) :: weft_balancer
        type(c_ptr) :: handle
    end type

    interface
        integer(c_int) function weft_criticality() bind(c)
            import
        end function

        ! With mpi_f08, pass comm%MPI_VAL.
        subroutine weft_balancer_create(comm, balancer) bind(c, name="weft_fortran_create")
            import
            integer(c_int), value :: comm
            type(weft_balancer), intent(out) :: balancer
        end subroutine

        subroutine weft_balancer_destroy(balancer) bind(c, name="weft_fortran_destroy")
            import
            type(weft_balancer), intent(inout) :: balancer
        end subroutine

        subroutine weft_balancer_restart(balancer) bind(c, name="weft_fortran_restart")
            import
            type(weft_balancer), intent(in) :: balancer
        end subroutine

        subroutine weft_rebalance(balancer, work, share, advice) &
                bind(c, name="weft_fortran_rebalance")
            import
            type(weft_balancer), intent(in) :: balancer
            real(c_double), value :: work
            real(c_double), intent(out) :: share
            integer(c_int), intent(out) :: advice
        end subroutine

        ! Pass c_funloc() of a bind(c) subroutine with three arguments, and c_loc() of the data.
        subroutine weft_map(comm, fn, count, in, in_size, out, out_size, shared, status) &
                bind(c, name="weft_fortran_map")
            import
            integer(c_int), value :: comm
            type(c_funptr), value :: fn
            integer(c_int64_t), value :: count
            type(c_ptr), value :: in, out, shared
            integer(c_size_t), value :: in_size, out_size
            integer(c_int), intent(out) :: status
        end subroutine

        ! Trailing blanks are not part of a name.
        subroutine weft_region_begin(name)
            character(len=*), intent(in) :: name
        end subroutine

        subroutine weft_region_end(name)
            character(len=*), intent(in) :: name
        end subroutine

        subroutine weft_progress(done, total) bind(c)
            import
            integer(c_int64_t), value :: done, total
        end subroutine
    end interface
end module
