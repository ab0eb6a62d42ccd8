import twice;

int main() { return twice(0); }
