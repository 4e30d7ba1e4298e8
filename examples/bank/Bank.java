import java.util.ArrayList;
import java.util.List;

/** A bank that knows nothing of its monitor. Its argument is how many seconds Bob idles. */
public class Bank {
    public static void main(String[] arguments) throws InterruptedException {
        User ann = new User("ann", true), bob = new User("bob", false);
        List<User> guests = new ArrayList<>();
        for (int number = 1; number <= 9; number++) guests.add(new User("guest" + number, true));
        ann.login();
        bob.login();
        guests.forEach(User::login);
        guests.forEach(User::logout);

        for (int amount : new int[] {10, 500, 500, 500, 500}) ann.transfer(amount);
        for (int count = 0; count < 6; count++) ann.addAccount();
        ann.logout();

        bob.addAccount();
        Thread.sleep(arguments.length > 0 ? 1000 * Long.parseLong(arguments[0]) : 0);
        System.out.println(bob.transfer(10) ? "bob paid" : "bob was logged out");
    }
}

class User {
    private final String name;
    private final boolean mayAddAccounts;
    private volatile boolean isLoggedIn;
    private int balance = 100;
    private int accounts;

    User(String name, boolean mayAddAccounts) {
        this.name = name;
        this.mayAddAccounts = mayAddAccounts;
    }

    void login() {
        isLoggedIn = true;
    }

    void logout() {
        isLoggedIn = false;
    }

    boolean transfer(int amount) {
        if (!isLoggedIn || amount > balance) return false;
        balance -= amount;
        return true;
    }

    void addAccount() {
        accounts++;
    }
}
