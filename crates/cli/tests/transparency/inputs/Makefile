program: main.o a.o
	$(CC) $^ -o $@
