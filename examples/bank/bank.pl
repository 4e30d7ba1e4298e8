# A bank that knows nothing of its monitor. Its argument is how many seconds Bob idles.
use v5.14;
use warnings;

package User {
    sub new {
        my ($class, $name, %settings) = @_;
        return bless { name => $name, may_add_accounts => 1, balance => 100, %settings }, $class;
    }

    sub login { my ($self) = @_; $self->{is_logged_in} = 1; return }

    sub logout { my ($self) = @_; $self->{is_logged_in} = 0; return }

    sub transfer {
        my ($self, $amount) = @_;
        return 0 if !$self->{is_logged_in} || $amount > $self->{balance};
        $self->{balance} -= $amount;
        return 1;
    }

    sub add_account { my ($self) = @_; $self->{accounts}++; return }
}

my ($ann, $bob) = (User->new('ann'), User->new('bob', may_add_accounts => 0));
my @guests = map { User->new("guest$_") } 1 .. 9;
$_->login for $ann, $bob, @guests;
$_->logout for @guests;

$ann->transfer($_) for 10, 500, 500, 500, 500;
$ann->add_account for 1 .. 6;
$ann->logout;

$bob->add_account;
sleep($ARGV[0] // 0);
say $bob->transfer(10) ? 'bob paid' : 'bob was logged out';
