import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import java.util.stream.IntStream;
import simwatch.Client;

/** Does with the Java client what each line of its input says; harness.py lists the commands. */
final class Driver {
    private static Client client;

    private record User(String name) { }

    private static String nameOf(Object[] values) {
        return values[0] instanceof User user ? user.name() : (String) values[0];
    }

    private static boolean barred(Object[] values) {
        if (nameOf(values).equals("throw")) throw new IllegalStateException();
        if (nameOf(values).equals("slow")) sleep(0.6);
        return nameOf(values).startsWith("bad");
    }

    private static void sleep(double seconds) {
        try {
            Thread.sleep((long) (seconds * 1000));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void burst(int count) {
        String[] users = IntStream.range(0, 10000).mapToObj(number -> "u" + number).toArray(String[]::new);
        for (int number = 0; number < count; number++) client.event("transaction", users[number % 10000], true);
    }

    private static void openTwice(User user) {
        client.event("open", client.idOf(user));
        client.event("open", client.idOf(user));
        java.lang.ref.Reference.reachabilityFence(user);
    }

    private static long obey(String[] words) throws InterruptedException {
        switch (words[0]) {
            case "at" -> client.eventAt(Double.parseDouble(words[1]), words[2], Arrays.stream(words).skip(3).toArray());
            case "event" -> client.event(words[1],
                    Arrays.stream(words).skip(2).map(word -> new String(HexFormat.of().parseHex(word), UTF_8)).toArray());
            case "typed" -> {
                client.declare("typed", "whole", "real", "truth");
                client.event("typed", -9007199254740993L, 0.1 + 0.2, false);
            }
            case "sample" -> client.sampleAt(Double.parseDouble(words[1]), Map.of("speed", Double.valueOf(words[2])));
            case "burst" -> {
                Thread[] threads = new Thread[Integer.parseInt(words[1])];
                Arrays.setAll(threads, unused -> new Thread(() -> burst(Integer.parseInt(words[2]))));
                for (Thread thread : threads) thread.start();
                for (Thread thread : threads) thread.join();
            }
            case "ask" -> {
                long[] took = new long[Integer.parseInt(words[1])];
                for (int at = 0; at < took.length; at++) {
                    long start = System.nanoTime();
                    client.event("open", "u1");
                    took[at] = System.nanoTime() - start;
                }
                Arrays.sort(took);
                return took[took.length / 2];
            }
            case "object" -> {
                openTwice(new User("bad object"));
                System.gc();
                sleep(0.3);
            }
            case "sleep" -> sleep(Double.parseDouble(words[1]));
            case "flush" -> {
                return client.flush() ? 1 : 0;
            }
            case "unchecked" -> {
                return client.unchecked();
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        return 0;
    }

    public static void main(String[] arguments) throws Exception {
        client = new Client(null, null, Double.parseDouble(arguments[0]), Integer.parseInt(arguments[1]));
        client.condition("barred", Driver::barred);
        client.action("kick", values -> {
            System.out.println("kick " + HexFormat.of().formatHex(nameOf(values).getBytes(UTF_8)));
            client.event("kicked");
        });
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line; (line = input.readLine()) != null; ) System.out.println("ok " + obey(line.split(" ")));
    }
}
