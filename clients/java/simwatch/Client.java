package simwatch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Sends a program's events to {@code simwatch serve}. Any thread may use it, and it closes itself at
 * exit. A monitor that is down or hung never throws here, and delays the program by one timeout at
 * most. Callbacks get their values as String, Long, Double and Boolean.
 */
public final class Client implements AutoCloseable {
    private static final long GATHER_MILLIS = 1, IDLE_MILLIS = 50;
    private static final int COMPLAINTS = 10, CLOSING_ATTEMPTS = 6;

    private final String address, token, id = UUID.randomUUID().toString().replace("-", "");
    private final long timeoutMillis;
    private final int capacity;
    private final Map<String, Predicate<Object[]>> conditions = new ConcurrentHashMap<>();
    private final Map<String, Predicate<Object[]>> actions = new ConcurrentHashMap<>();
    private final Set<String> complaints = ConcurrentHashMap.newKeySet();
    private final Map<Thing, Thing> known = new ConcurrentHashMap<>();
    private final Map<Object, Thing> things = new ConcurrentHashMap<>();
    private final ReferenceQueue<Object> collected = new ReferenceQueue<>();
    private final AtomicLong numbers = new AtomicLong();
    private final Thread sender = new Thread(this::run, "simwatch");
    private final Thread closer = new Thread(this::close, "simwatch-exit");
    private volatile Set<Object> awaited = Set.of();
    private volatile boolean up, hung, closed;
    private volatile long offset;

    // Changed under the lock of `pending`.
    private final Bytes pending = new Bytes(), log = new Bytes();
    private long dropped, droppedTold;

    // These belong to the thread that holds the wire. Positions count the stream's bytes.
    private final ReentrantLock wire = new ReentrantLock();
    private final Bytes input = new Bytes();
    private final List<Object[]> due = new ArrayList<>();
    private SocketChannel channel;
    private Selector selector;
    private long acknowledged, sent, done, asking, greeted;
    private Object mark = "";

    /** Connects to {@code SIMWATCH_ADDRESS}, with {@code SIMWATCH_TOKEN}. */
    public Client() {
        this(null);
    }

    /** Connects to {@code host:port} or {@code unix:PATH}. */
    public Client(String address) {
        this(address, null, 2.0, 64 << 20);
    }

    /**
     * Also says for how many seconds the monitor may keep the program waiting, and how many bytes of
     * events are kept until it has acknowledged them.
     */
    public Client(String address, String token, double timeout, int capacity) {
        this.address = setting(address, "SIMWATCH_ADDRESS", "127.0.0.1:7649");
        this.token = setting(token, "SIMWATCH_TOKEN", "").strip();
        this.timeoutMillis = Math.max(1, (long) (timeout * 1000));
        this.capacity = Math.min(capacity, 256 << 20);
        connect();
        sender.setDaemon(true);
        sender.start();
        try {
            Runtime.getRuntime().addShutdownHook(closer);
        } catch (IllegalStateException alreadyExiting) {
            // The sender delivers what it can in the time that is left.
        }
    }

    /** Answers a system-side condition, in the thread whose event raised the question. */
    public void condition(String name, Predicate<Object[]> answer) {
        conditions.put(name, answer);
    }

    /** Carries out a system-side action. That of a timer runs in the client's own thread. */
    public void action(String name, Consumer<Object[]> perform) {
        actions.put(name, values -> {
            perform.accept(values);
            return true;
        });
    }

    /**
     * Sends an event, with its values in the script's order. It waits only if the script has a
     * system-side condition or action for the event.
     */
    public void event(String name, Object... values) {
        send(now(), name, values);
    }

    /** The same, stamped at {@code time} seconds. */
    public void eventAt(double time, String name, Object... values) {
        send(new Bytes().value(time), name, values);
    }

    /** Sends the values that some signals have now. */
    public void sample(Map<String, ?> signals) {
        send(now(), signals);
    }

    /** The same, stamped at {@code time} seconds. */
    public void sampleAt(double time, Map<String, ?> signals) {
        send(new Bytes().value(time), signals);
    }

    /**
     * The value that stands for an object in events. Callbacks get the object in its place, and the
     * monitor is told when it is collected.
     */
    public String idOf(Object object) {
        if (object == null) return null;
        return known.computeIfAbsent(new Thing(object, collected), thing -> {
            thing.key = object.getClass().getSimpleName() + "#" + id.substring(0, 12) + "-" + numbers.incrementAndGet();
            things.put(thing.key, thing);
            return thing;
        }).key;
    }

    /** Says that the object with this id is gone, so that the monitor frees its instances. */
    public void end(Object key) {
        Thing thing = things.remove(key);
        if (thing != null) known.remove(thing);
        if (!closed) offer("", new Bytes().message("end", key));
    }

    /** Has the monitor check that its script gives {@code name} these parameters, in this order. */
    public void declare(String name, String... parameters) {
        Bytes line = new Bytes().value(name);
        for (String parameter : parameters) line.put(',').value(parameter);
        offer("[\"declare\",", line.ascii("]\n"));
    }

    /** Says that something could not be watched, which keeps the report from passing. */
    public void doubt(String why) {
        offer("", new Bytes().message("doubt", String.valueOf(why)));
    }

    /** Waits until the monitor has acknowledged all that was sent, and says whether it has. */
    public boolean flush() {
        return settle("sync");
    }

    /** How many events and samples were dropped, or are not yet acknowledged. */
    public long unchecked() {
        synchronized (pending) {
            return dropped + log.events() + pending.events();
        }
    }

    /** Delivers what is left, and says on standard error how many events went unchecked. */
    @Override
    public synchronized void close() {
        if (closed) return;
        closed = true;
        // The sender may still be connecting, or the connection may be to a monitor that has restarted.
        boolean[] isUnreachable = {false};
        for (int attempt = 0; attempt < CLOSING_ATTEMPTS && !isUnreachable[0]; attempt++) {
            onWireThenPerform(() -> isUnreachable[0] = !up && (hung || !connect()));
            if (settle("bye")) break;
        }
        onWire(this::disconnect);
        if (unchecked() > 0) {
            System.err.println("simwatch: " + unchecked()
                    + " events could not be checked by the monitor at " + address);
        }
        try {
            Runtime.getRuntime().removeShutdownHook(closer);
        } catch (IllegalStateException alreadyExiting) {
            // This is the hook.
        }
    }

    private static String setting(String given, String variable, String otherwise) {
        String value = given != null ? given : System.getenv(variable);
        return value == null || value.isEmpty() ? otherwise : value;
    }

    private static long micros() {
        Instant now = Instant.now();
        return now.getEpochSecond() * 1_000_000 + now.getNano() / 1000;
    }

    private Bytes now() {
        return new Bytes().ascii(Long.toString(micros() + offset)).ascii("e-6");
    }

    private void send(Bytes line, String name, Object[] values) {
        line.put(',').value(name);
        for (Object value : values == null ? new Object[1] : values) line.put(',').value(value);
        line.ascii("]\n");
        if (!awaited.contains(name) || !await(line)) offer("[", line);
    }

    private void send(Bytes line, Map<String, ?> signals) {
        signals.forEach((name, value) -> line.put(',').value(name).put(':').value(value));
        offer("{\"time\":", line.ascii("}\n"));
    }

    private void offer(String opening, Bytes rest) {
        boolean fits = !closed && hasRoom();
        if (closed) complain("events after the client was closed are not checked");
        synchronized (pending) {
            if (!fits) {
                dropped++;
                return;
            }
            if (pending.size() == 0) LockSupport.unpark(sender);
            pending.ascii(opening).append(rest);
        }
    }

    private long size() {
        synchronized (pending) {
            return pending.size() + log.size();
        }
    }

    private boolean hasRoom() {
        // A condition's own events cannot wait for the wire, and may overdraw.
        return size() <= capacity || settle("sync") || up && size() < 2L * capacity;
    }

    private void run() {
        for (boolean isBehind = false; !closed; ) {
            if (!isBehind) LockSupport.parkNanos(IDLE_MILLIS * 1_000_000);
            try {
                Thread.sleep(up ? GATHER_MILLIS : IDLE_MILLIS);
            } catch (InterruptedException ignored) {
                // Only `close` ends this thread.
            }
            for (Thing gone; (gone = (Thing) collected.poll()) != null; ) {
                if (gone.key != null) end(gone.key);
            }
            isBehind = onWireThenPerform(() -> {
                if (closed || !up && !connect()) return false;
                collect();
                exchange(0);
                synchronized (pending) {
                    return sent < logEnd() || pending.size() > 0;
                }
            });
        }
    }

    /** Works on the connection, unless it stays busy or this thread is already using it. */
    private boolean onWire(BooleanSupplier work) {
        if (wire.isHeldByCurrentThread()) return false;
        // A pending interrupt would make every wait return at once.
        boolean interrupted = Thread.interrupted();
        try {
            if (!wire.tryLock(timeoutMillis, TimeUnit.MILLISECONDS)) return false;
            try {
                return work.getAsBoolean();
            } finally {
                wire.unlock();
            }
        } catch (InterruptedException e) {
            interrupted = true;
            return false;
        } finally {
            if (interrupted) Thread.currentThread().interrupt();
        }
    }

    private void collect() {
        synchronized (pending) {
            log.append(pending);
            pending.drop(pending.size());
            if (dropped > droppedTold) log.message("lost", dropped - droppedTold);
            droppedTold = dropped;
        }
    }

    /** Puts a line ahead of those that are pending, and gives the position after it. */
    private long append(Bytes line) {
        synchronized (pending) {
            log.append(line);
            return logEnd();
        }
    }

    private long logEnd() {
        return acknowledged + log.size();
    }

    /** Sends an event and serves it until the monitor is done. False if it was not sent. */
    private boolean await(Bytes rest) {
        return up && hasRoom() && onWireThenPerform(() -> {
            if (!up) return false;
            collect();
            asking = append(new Bytes().ascii("[\"wait\",").append(rest));
            exchangeUntil(() -> done >= asking);
            asking = 0;
            return true;
        });
    }

    private boolean settle(String request) {
        return up && onWire(() -> {
            if (!up) return false;
            collect();
            long end = append(new Bytes().message(request));
            return exchangeUntil(() -> acknowledged >= end);
        });
    }

    private boolean exchangeUntil(BooleanSupplier reached) {
        long movedAt = System.nanoTime();
        while (channel != null && !reached.getAsBoolean()) {
            if (exchange(IDLE_MILLIS)) {
                movedAt = System.nanoTime();
            } else if (System.nanoTime() - movedAt > timeoutMillis * 1_000_000) {
                hung = true;
                disconnect();
            }
        }
        return reached.getAsBoolean();
    }

    /** Writes and reads once, and says whether anything moved. */
    private boolean exchange(long waitMillis) {
        try {
            long before = sent;
            for (int count = 1; up && sent < logEnd() && count > 0; sent += count) {
                int start = log.start + (int) (sent - acknowledged);
                count = channel.write(ByteBuffer.wrap(log.data, start, Math.min(log.end - start, 1 << 18)));
            }
            boolean moved = sent > before;
            if (waitMillis > 0) {
                select(SelectionKey.OP_READ | (up && sent < logEnd() ? SelectionKey.OP_WRITE : 0), waitMillis);
            }
            input.reserve(1 << 16);
            int count = channel.read(ByteBuffer.wrap(input.data, input.end, 1 << 16));
            if (count < 0 || input.size() > 8 << 20) return disconnect();
            input.end += count;
            for (int at = input.end - count; at < input.end; at++) {
                if (input.data[at] != '\n') continue;
                String line = new String(input.data, input.start, at - input.start, UTF_8);
                input.drop(at + 1 - input.start);
                handle(parse(line));
                moved = true;
            }
            return moved;
        } catch (IOException | RuntimeException brokenOrNoMonitor) {
            return disconnect();
        }
    }

    private void select(int operations, long millis) throws IOException {
        channel.register(selector, operations);
        selector.select(key -> { }, millis);
    }

    private void handle(Object[] fields) {
        switch ((String) fields[0]) {
            case "done" -> done = (Long) fields[1];
            case "ask" -> {
                if ((Long) fields[1] != asking) return;
                append(new Bytes().message("answer", fields[2], call(conditions, fields, 3)));
            }
            case "act" -> {
                mark = fields[1];
                due.add(fields);
            }
            case "ack" -> {
                long position = (Long) fields[1];
                if (position <= acknowledged || position > sent) return;
                synchronized (pending) {
                    log.drop((int) (position - acknowledged));
                }
                acknowledged = position;
            }
            case "welcome" -> {
                long position = (Long) fields[2], clock = (Long) fields[3];
                if (position < acknowledged || position > logEnd()) return;
                sent = position;
                offset = clock - Math.min(Math.max(clock, greeted), micros());
                awaited = Set.of(Arrays.copyOfRange(fields, 4, fields.length));
                hung = false;
                up = true;
            }
            case "error" -> complain((String) fields[1]);
            default -> { }
        }
    }

    /** Actions are taken on the wire, so that no other thread gets an event's, and run off it. */
    private boolean onWireThenPerform(BooleanSupplier work) {
        List<Object[]> taken = new ArrayList<>();
        boolean result = onWire(() -> {
            boolean succeeded = work.getAsBoolean();
            taken.addAll(due);
            due.clear();
            return succeeded;
        });
        for (Object[] act : taken) {
            boolean succeeded = call(actions, act, 2) != null;
            synchronized (pending) {
                pending.message("did", act[1], succeeded);
            }
            LockSupport.unpark(sender);
        }
        return result;
    }

    /** Calls the callback that is named at {@code nameAt}, with the fields after that. */
    private Boolean call(Map<String, Predicate<Object[]>> callbacks, Object[] fields, int nameAt) {
        Object name = fields[nameAt];
        try {
            Object[] values = Arrays.copyOfRange(fields, nameAt + 1, fields.length);
            for (int at = 0; at < values.length; at++) {
                Thing thing = things.get(values[at]);
                Object object = thing == null ? null : thing.get();
                if (object != null) values[at] = object;
            }
            if (callbacks.containsKey(name)) return callbacks.get(name).test(values);
            complain("the script needs `" + name + "`, which this program has not registered");
        } catch (Exception | AssertionError | LinkageError | StackOverflowError error) {
            complain("`" + name + "` failed: " + error);
        }
        return null;
    }

    private boolean connect() {
        try {
            int colon = address.lastIndexOf(':');
            SocketAddress target = address.startsWith("unix:")
                    ? UnixDomainSocketAddress.of(address.substring(5))
                    : new InetSocketAddress(address.substring(0, colon), Integer.parseInt(address.substring(colon + 1)));
            boolean isTcp = target instanceof InetSocketAddress;
            channel = isTcp ? SocketChannel.open() : SocketChannel.open(StandardProtocolFamily.UNIX);
            selector = Selector.open();
            channel.configureBlocking(false);
            if (isTcp) channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
            if (!channel.connect(target)) select(SelectionKey.OP_CONNECT, timeoutMillis);
            if (!channel.finishConnect()) {
                hung = true;
                return disconnect();
            }
            greeted = micros();
            Bytes hello = new Bytes().message("hello", 1, token, id, acknowledged, mark);
            channel.write(ByteBuffer.wrap(hello.data, 0, hello.end));
            return exchangeUntil(() -> up);
        } catch (IOException | RuntimeException unreachable) {
            return disconnect();
        }
    }

    /** Always false, for the callers that have just failed. */
    private boolean disconnect() {
        up = false;
        input.drop(input.size());
        try {
            if (selector != null) selector.close();
            if (channel != null) channel.close();
        } catch (IOException alreadyBroken) {
            // There is nothing more to release.
        }
        channel = null;
        selector = null;
        return false;
    }

    private void complain(String text) {
        if (complaints.size() < COMPLAINTS && complaints.add(text)) System.err.println("simwatch: " + text);
    }

    /** Reads one of the monitor's lines, which are flat JSON arrays with no spaces. */
    private static Object[] parse(String line) {
        List<Object> fields = new ArrayList<>();
        for (int at = 1; at < line.length() - 1; at++) {
            StringBuilder text = new StringBuilder();
            if (line.charAt(at) == '"') {
                for (char c; (c = line.charAt(++at)) != '"'; text.append(c)) {
                    if (c != '\\') continue;
                    c = line.charAt(++at);
                    int escape = "bfnrt".indexOf(c);
                    if (escape >= 0) c = "\b\f\n\r\t".charAt(escape);
                    else if (c == 'u') c = (char) Integer.parseInt(line, at + 1, (at += 4) + 1, 16);
                }
                fields.add(text.toString());
                at++;
                continue;
            }
            while (line.charAt(at) != ',' && line.charAt(at) != ']') text.append(line.charAt(at++));
            String word = text.toString();
            if (word.equals("null")) fields.add(null);
            else if (word.equals("true") || word.equals("false")) fields.add(word.equals("true"));
            else if (word.contains(".") || word.contains("e")) fields.add(Double.valueOf(word));
            else fields.add(Long.valueOf(word));
        }
        return fields.toArray();
    }

    /** Refers to an object by its identity, without keeping it alive. */
    private static final class Thing extends WeakReference<Object> {
        final int hash;
        String key;

        Thing(Object object, ReferenceQueue<Object> queue) {
            super(object, queue);
            hash = System.identityHashCode(object);
        }

        @Override
        public int hashCode() {
            return hash;
        }

        @Override
        public boolean equals(Object other) {
            return other == this || other instanceof Thing thing && get() != null && thing.get() == get();
        }
    }

    /** A queue of bytes that JSON can be written to. */
    private static final class Bytes {
        byte[] data = new byte[64];
        int start, end;

        int size() {
            return end - start;
        }

        void drop(int count) {
            start += count;
        }

        void reserve(int more) {
            if (end + more <= data.length) return;
            int size = size(), wanted = size + more + size / 2;
            byte[] target = wanted <= data.length ? data : new byte[wanted];
            System.arraycopy(data, start, target, 0, size);
            data = target;
            start = 0;
            end = size;
        }

        Bytes put(int c) {
            reserve(1);
            data[end++] = (byte) c;
            return this;
        }

        Bytes append(Bytes other) {
            reserve(other.size());
            System.arraycopy(other.data, other.start, data, end, other.size());
            end += other.size();
            return this;
        }

        Bytes ascii(String text) {
            reserve(text.length());
            for (int at = 0; at < text.length(); at++) data[end++] = (byte) text.charAt(at);
            return this;
        }

        Bytes value(Object value) {
            if (value == null || value instanceof Boolean || value instanceof Long || value instanceof Integer
                    || value instanceof Short || value instanceof Byte
                    || (value instanceof Double || value instanceof Float)
                            && Double.isFinite(((Number) value).doubleValue())) {
                return ascii(String.valueOf(value));
            }
            String text = String.valueOf(value.toString());
            put('"');
            for (int at = 0; at < text.length(); at++) {
                char c = text.charAt(at);
                if (c >= ' ' && c <= '~' && c != '"' && c != '\\') put(c);
                else ascii("\\u").ascii(Integer.toHexString(0x10000 | c).substring(1));
            }
            return put('"');
        }

        Bytes message(String kind, Object... fields) {
            put('[').value(kind);
            for (Object field : fields) put(',').value(field);
            return ascii("]\n");
        }

        /** How many lines are events or samples, as opposed to the protocol's own. */
        long events() {
            long count = 0;
            for (int at = start; at < end; at++) {
                if (data[at] == '{' || data[at + 1] != '"' || data[at + 2] == 'w') count++;
                while (data[at] != '\n') at++;
            }
            return count;
        }
    }
}
