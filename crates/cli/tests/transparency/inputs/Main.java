import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Runs the steps that its arguments name, in order. */
public class Main {
    static byte[] kept;

    static int mix(int seed) {
        for (int n = 0; n < 1000; n++) seed = seed * 31 + n;
        return seed;
    }

    static void work() {
        int seed = 1;
        for (int n = 0; n < 20000; n++) seed = mix(seed);
        System.out.print("worked ");
        System.out.println(seed);
    }

    /** Starts a JVM with the options of this one, as test runners do. */
    static void child() throws Exception {
        List<String> words = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java"));
        words.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        words.addAll(List.of("Main", "work"));
        System.out.println("child ended with " + new ProcessBuilder(words).inheritIO().start().waitFor());
    }

    static void terminate() throws Exception {
        new ProcessBuilder("sh", "-c", "kill -TERM $PPID").start();
        Thread.sleep(60000);
    }

    public static void main(String[] steps) throws Exception {
        for (String step : steps) {
            switch (step) {
                case "work" -> work();
                case "fill" -> kept = new byte[2 << 20];
                case "child" -> child();
                case "terminate" -> terminate();
                case "halt" -> Runtime.getRuntime().halt(4);
                case "hook" -> Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
                case "variables" -> {
                    System.out.println(System.getenv("JAVA_TOOL_OPTIONS"));
                    System.out.println(System.getenv("JDK_JAVA_OPTIONS"));
                }
                case "throw" -> throw new IllegalStateException("thrown");
                default -> throw new IllegalArgumentException(step);
            }
        }
    }
}
