#ifndef SHAPES_H
#define SHAPES_H
template <typename T> struct Square {
    T side;
    T area() const { return side * side; }
};
#endif
