// Works out the fees of orders of 40 kinds.
//
// planted: the orders come sorted by kind, so each new kind makes HotSpot throw `fee` away.
// healthy: the same orders come mixed, so HotSpot has seen every kind before it optimises.
import java.util.concurrent.locks.LockSupport;

public class DeoptimisationStorm {
    static final int KINDS = 40, ORDERS_OF_A_KIND = 2_000_000;

    static long fee(int kind, long cents) {
        long fee = cents;
        if (kind == 0) fee += fee / 3 + cents % 5;
        if (kind == 1) fee += fee / 4 + cents % 7;
        if (kind == 2) fee += fee / 5 + cents % 9;
        if (kind == 3) fee += fee / 6 + cents % 11;
        if (kind == 4) fee += fee / 7 + cents % 13;
        if (kind == 5) fee += fee / 8 + cents % 15;
        if (kind == 6) fee += fee / 9 + cents % 17;
        if (kind == 7) fee += fee / 10 + cents % 19;
        if (kind == 8) fee += fee / 11 + cents % 21;
        if (kind == 9) fee += fee / 12 + cents % 23;
        if (kind == 10) fee += fee / 13 + cents % 25;
        if (kind == 11) fee += fee / 14 + cents % 27;
        if (kind == 12) fee += fee / 15 + cents % 29;
        if (kind == 13) fee += fee / 16 + cents % 31;
        if (kind == 14) fee += fee / 17 + cents % 33;
        if (kind == 15) fee += fee / 18 + cents % 35;
        if (kind == 16) fee += fee / 19 + cents % 37;
        if (kind == 17) fee += fee / 20 + cents % 39;
        if (kind == 18) fee += fee / 21 + cents % 41;
        if (kind == 19) fee += fee / 22 + cents % 43;
        if (kind == 20) fee += fee / 23 + cents % 45;
        if (kind == 21) fee += fee / 24 + cents % 47;
        if (kind == 22) fee += fee / 25 + cents % 49;
        if (kind == 23) fee += fee / 26 + cents % 51;
        if (kind == 24) fee += fee / 27 + cents % 53;
        if (kind == 25) fee += fee / 28 + cents % 55;
        if (kind == 26) fee += fee / 29 + cents % 57;
        if (kind == 27) fee += fee / 30 + cents % 59;
        if (kind == 28) fee += fee / 31 + cents % 61;
        if (kind == 29) fee += fee / 32 + cents % 63;
        if (kind == 30) fee += fee / 33 + cents % 65;
        if (kind == 31) fee += fee / 34 + cents % 67;
        if (kind == 32) fee += fee / 35 + cents % 69;
        if (kind == 33) fee += fee / 36 + cents % 71;
        if (kind == 34) fee += fee / 37 + cents % 73;
        if (kind == 35) fee += fee / 38 + cents % 75;
        if (kind == 36) fee += fee / 39 + cents % 77;
        if (kind == 37) fee += fee / 40 + cents % 79;
        if (kind == 38) fee += fee / 41 + cents % 81;
        if (kind == 39) fee += fee / 42 + cents % 83;
        return fee;
    }

    public static void main(String[] arguments) {
        Thread idle = new Thread(LockSupport::park, "idle");
        idle.setDaemon(true);
        idle.start();
        boolean isPlanted = arguments[0].equals("planted");
        long sum = 0;
        for (int order = 0; order < KINDS * ORDERS_OF_A_KIND; order++) {
            int kind = isPlanted ? order / ORDERS_OF_A_KIND : order % KINDS;
            sum += fee(kind, isPlanted ? order % ORDERS_OF_A_KIND : order / KINDS);
        }
        System.out.println(sum);
    }
}
