// Scores records of 100 features.
//
// planted: `score` takes each feature as a parameter, which is more than C2 can pass, so it fails.
// healthy: `score` takes the array.
import java.util.concurrent.locks.LockSupport;

public class FailedCompilation {
    static int score(
            int f0, int f1, int f2, int f3, int f4, int f5, int f6, int f7, int f8, int f9,
            int f10, int f11, int f12, int f13, int f14, int f15, int f16, int f17, int f18, int f19,
            int f20, int f21, int f22, int f23, int f24, int f25, int f26, int f27, int f28, int f29,
            int f30, int f31, int f32, int f33, int f34, int f35, int f36, int f37, int f38, int f39,
            int f40, int f41, int f42, int f43, int f44, int f45, int f46, int f47, int f48, int f49,
            int f50, int f51, int f52, int f53, int f54, int f55, int f56, int f57, int f58, int f59,
            int f60, int f61, int f62, int f63, int f64, int f65, int f66, int f67, int f68, int f69,
            int f70, int f71, int f72, int f73, int f74, int f75, int f76, int f77, int f78, int f79,
            int f80, int f81, int f82, int f83, int f84, int f85, int f86, int f87, int f88, int f89,
            int f90, int f91, int f92, int f93, int f94, int f95, int f96, int f97, int f98, int f99) {
        return f0 + f1 + f2 + f3 + f4 + f5 + f6 + f7 + f8 + f9 + f10 + f11 + f12 + f13 + f14 +
            f15 + f16 + f17 + f18 + f19 + f20 + f21 + f22 + f23 + f24 + f25 + f26 + f27 + f28 + f29 +
            f30 + f31 + f32 + f33 + f34 + f35 + f36 + f37 + f38 + f39 + f40 + f41 + f42 + f43 + f44 +
            f45 + f46 + f47 + f48 + f49 + f50 + f51 + f52 + f53 + f54 + f55 + f56 + f57 + f58 + f59 +
            f60 + f61 + f62 + f63 + f64 + f65 + f66 + f67 + f68 + f69 + f70 + f71 + f72 + f73 + f74 +
            f75 + f76 + f77 + f78 + f79 + f80 + f81 + f82 + f83 + f84 + f85 + f86 + f87 + f88 + f89 +
            f90 + f91 + f92 + f93 + f94 + f95 + f96 + f97 + f98 + f99;
    }

    static int score(int[] features) {
        int sum = 0;
        for (int feature : features) sum += feature;
        return sum;
    }

    public static void main(String[] arguments) {
        Thread idle = new Thread(LockSupport::park, "idle");
        idle.setDaemon(true);
        idle.start();
        boolean isPlanted = arguments[0].equals("planted");
        int[] f = new int[100];
        long sum = 0;
        for (int record = 0; record < 5_000_000; record++) {
            f[record % f.length] = record % 13;
            sum += !isPlanted ? score(f) : score(
                f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8], f[9], f[10], f[11],
                f[12], f[13], f[14], f[15], f[16], f[17], f[18], f[19], f[20], f[21], f[22], f[23],
                f[24], f[25], f[26], f[27], f[28], f[29], f[30], f[31], f[32], f[33], f[34], f[35],
                f[36], f[37], f[38], f[39], f[40], f[41], f[42], f[43], f[44], f[45], f[46], f[47],
                f[48], f[49], f[50], f[51], f[52], f[53], f[54], f[55], f[56], f[57], f[58], f[59],
                f[60], f[61], f[62], f[63], f[64], f[65], f[66], f[67], f[68], f[69], f[70], f[71],
                f[72], f[73], f[74], f[75], f[76], f[77], f[78], f[79], f[80], f[81], f[82], f[83],
                f[84], f[85], f[86], f[87], f[88], f[89], f[90], f[91], f[92], f[93], f[94], f[95],
                f[96], f[97], f[98], f[99]);
        }
        System.out.println(sum);
    }
}
