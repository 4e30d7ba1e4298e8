# Does with the Perl client what each line of its input says; harness.py lists the commands.
use v5.14;
use warnings;
use Simwatch::Client;
use Time::HiRes qw(sleep time);

$| = 1;
my $client = Simwatch::Client->new(timeout => $ARGV[0], capacity => $ARGV[1]);

sub name_of { ref $_[0] ? $_[0]{name} : $_[0] }

$client->condition(barred => sub {
    my $name = name_of(@_);
    die "no answer\n" if $name eq 'throw';
    sleep 0.6 if $name eq 'slow';
    return scalar $name =~ /^bad/;
});
$client->action(kick => sub {
    utf8::encode(my $name = name_of(@_));
    say 'kick ', unpack 'H*', $name;
    $client->event('kicked');
});

sub burst { $client->event('transaction', 'u' . $_ % 10000, 1) for 0 .. $_[0] - 1; return }

my %commands = (
    at     => sub { $client->event_at(@_) },
    event  => sub { $client->event(shift, map { pack 'H*', $_ } @_) },
    typed  => sub { $client->declare(qw(typed whole real truth)); $client->event('typed', -9007199254740993, 0.1 + 0.2, 1 == 2) },
    sample => sub { $client->sample_at($_[0], speed => $_[1]) },
    burst  => sub { burst($_[0] * $_[1]) },
    ask    => sub {
        my @took = map { my $start = time; $client->event('open', 'u1'); time - $start } 1 .. $_[0];
        return int 1e9 * (sort { $a <=> $b } @took)[ @took / 2 ];
    },
    object => sub {
        my $user = bless { name => 'bad object' }, 'User';
        $client->event('open', $client->id_of($user)) for 1, 2;
        return;
    },
    fork => sub {
        my $child = fork or do { burst($_[0]); close STDIN; exit };
        waitpid $child, 0;
        return;
    },
    sleep     => sub { $client->poll($_[0]) },
    flush     => sub { $client->flush },
    unchecked => sub { $client->unchecked },
);
while (my $line = <STDIN>) {
    my ($command, @words) = split ' ', $line;
    my $result = $commands{$command}->(@words) || 0;
    say "ok $result";
}
