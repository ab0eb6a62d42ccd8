#include "shapes.h"

double areas(int side) { return Square<int>{side}.area() + Square<double>{0.5}.area(); }
