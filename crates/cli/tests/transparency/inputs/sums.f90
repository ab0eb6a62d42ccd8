module sums
contains
  integer function up_to(n)
    up_to = sum([(i, i = 1, n)])
  end function
end module

use sums
print *, up_to(10)
end
