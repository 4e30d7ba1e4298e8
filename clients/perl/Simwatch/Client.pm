package Simwatch::Client;

use v5.14;
use warnings;

use Errno qw(EAGAIN EINPROGRESS EINTR EWOULDBLOCK);
use Hash::Util::FieldHash qw(fieldhash);
use IO::Handle ();
use JSON::PP ();
use List::Util qw(max min);
use Scalar::Util qw(refaddr weaken);
use Socket qw(AF_UNIX IPPROTO_TCP SOCK_STREAM TCP_NODELAY getaddrinfo pack_sockaddr_un);
use Time::HiRes qw(CLOCK_MONOTONIC clock_gettime gettimeofday);

use constant { IDLE_SECONDS => 0.05, COMPLAINTS => 10 };

my $JSON = JSON::PP->new->utf8;
my $NO_SIGNAL = eval { Socket::MSG_NOSIGNAL() } // 0;
my %open;
my $thread = 0;

sub CLONE { $thread++ }

END {
    local $?;
    $_->close for values %open;
}

sub new {
    my ($class, %options) = @_;
    my $self = bless {
        address    => $options{address} || $ENV{SIMWATCH_ADDRESS} || '127.0.0.1:7649',
        token      => $options{token} // $ENV{SIMWATCH_TOKEN} // '',
        timeout    => $options{timeout} // 2,
        capacity   => $options{capacity} // 64 << 20,
        conditions => {},
        actions    => {},
        awaited    => {},
        complaints => {},
        offset     => 0,
        owner      => '',
    }, $class;
    $self->_on_wire(sub { });
    return $open{ refaddr $self } = $self;
}

sub condition { my ($self, $name, $answer) = @_; $self->{conditions}{$name} = $answer; return }

sub action { my ($self, $name, $perform) = @_; $self->{actions}{$name} = $perform; return }

sub event { my $self = shift; return $self->event_at(undef, @_) }

sub event_at {
    my ($self, $time, $name, @values) = @_;
    my $fields = join ',', $self->_stamp($time), map { _text($_) } $name, @values;
    return $self->_send("[$fields]\n", $name);
}

sub sample { my $self = shift; return $self->sample_at(undef, @_) }

sub sample_at {
    my ($self, $time, %signals) = @_;
    my $fields = join '', map { ',' . _text($_) . ':' . _signal($signals{$_}) } sort keys %signals;
    return $self->_send('{"time":' . $self->_stamp($time) . "$fields}\n");
}

sub id_of {
    my ($self, $object) = @_;
    return $object unless ref $object;
    $self->_on_wire(sub { }) if $self->{owner} ne "$$ $thread";
    my $tag = $self->{tags}{$object};
    return $tag->{key} if $tag && $self->{objects}{ $tag->{key} };
    my $key = ref($object) . '#' . substr($self->{id}, 0, 12) . '-' . ++$self->{numbers};
    weaken($self->{objects}{$key} = $object);
    $self->{tags}{$object} = bless { client => $self, key => $key, owner => $self->{owner} }, 'Simwatch::Client::Tag';
    return $key;
}

# A field hash drops an object's tag when the object goes.
sub Simwatch::Client::Tag::DESTROY {
    my ($tag) = @_;
    return if ${^GLOBAL_PHASE} eq 'DESTRUCT' || $tag->{owner} ne "$$ $thread";
    $tag->{client}->end($tag->{key}) if exists $tag->{client}{objects}{ $tag->{key} };
    return;
}

sub end {
    my ($self, $key) = @_;
    delete $self->{objects}{$key};
    return $self->{closed} ? () : $self->_send('["end",' . _text($key) . "]\n");
}

sub declare { my $self = shift; return $self->_send('[' . join(',', map { _text($_) } 'declare', @_) . "]\n") }

sub doubt { my ($self, $why) = @_; return $self->_send('["doubt",' . _text($why) . "]\n") }

sub poll {
    my ($self, $seconds) = @_;
    my $deadline = _now() + ($seconds // 0);
    do {
        my $wait = max(0, min(IDLE_SECONDS, $deadline - _now()));
        $self->_on_wire(sub { $self->_step($wait); $self->{socket} }) or Time::HiRes::sleep($wait);
    } while (_now() < $deadline);
    return;
}

sub flush {
    my ($self) = @_;
    return $self->_on_wire(sub { $self->_reconnect; $self->_settle('sync') });
}

sub unchecked {
    my ($self) = @_;
    my $count = () = "$self->{log}$self->{pending}" =~ /^(?:\{|\[[^"]|\["w)/mg;
    return $self->{dropped} + $count;
}

sub close {
    my ($self) = @_;
    delete $open{ refaddr $self };
    return if $self->{closed} || $self->{owner} ne "$$ $thread";
    $self->_on_wire(sub { $self->_reconnect; $self->_step(0) });
    $self->_on_wire(sub { $self->_settle('bye'); $self->_disconnect });
    $self->{closed} = 1;
    my $count = $self->unchecked;
    warn "simwatch: $count events could not be checked by the monitor at $self->{address}\n" if $count;
    return;
}

sub _now { clock_gettime(CLOCK_MONOTONIC) }

sub _micros { my ($seconds, $micros) = gettimeofday; return $seconds * 1_000_000 + $micros }

sub _stamp {
    my ($self, $time) = @_;
    return sprintf '%.0fe-6', _micros() + $self->{offset} unless defined $time;
    return _signal($time);
}

# Perl cannot tell a number from text, so the monitor converts to the types that the script declares.
sub _text {
    my ($value) = @_;
    return 'null' unless defined $value;
    my $text = "$value";
    $text = sprintf '%.17g', $value if $text =~ /\A-?[0-9]*[.e][-+e0-9]+\z/ && _is_rounded($value, $text);
    # Bytes that are UTF-8 already are sent as they are.
    utf8::decode($text) unless utf8::is_utf8($text);
    $text =~ s/(["\\\x00-\x1f])/sprintf '\\u%04x', ord $1/ge;
    utf8::encode($text);
    return qq("$text");
}

sub _is_rounded { no warnings 'numeric'; return $_[0] != $_[1] }

sub _signal {
    my $text = _text(@_);
    return $text =~ /\A"(-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)"\z/ ? $1 : $text;
}

# Begins a stream of its own, as each process and each thread must. Positions count its bytes.
sub _start {
    my ($self) = @_;
    my $noise = pack 'NN', $$, refaddr($self) & 0xffffffff;
    if (open my $source, '<:raw', '/dev/urandom') { sysread $source, $noise, 8 }
    $self->_disconnect;
    @$self{qw(owner id)} = ("$$ $thread", unpack('H*', $noise) . _micros());
    @$self{qw(log pending mark)} = ('') x 3;
    @$self{qw(acknowledged sent done asking dropped dropped_told hung on_wire read_at)} = (0) x 9;
    fieldhash my %tags;
    @$self{qw(due objects tags)} = ([], {}, \%tags);
    local $self->{on_wire} = 1;
    $self->_reconnect;
    return;
}

# Works on the connection, unless a condition or destructor has interrupted such work.
sub _on_wire {
    my ($self, $work) = @_;
    return 0 if $self->{closed};
    local ($@, $!, $_, $.);
    $self->_start if $self->{owner} ne "$$ $thread";
    return 0 if $self->{on_wire};
    # If a signal handler died in the last such work, only a new welcome can tell how much was sent.
    $self->_disconnect if $self->{unfinished};
    $self->{unfinished} = 1;
    my $result = do { local $self->{on_wire} = 1; $work->() };
    $self->{unfinished} = 0;
    while (my $act = shift @{ $self->{due} }) {
        my ($mark, @call) = @$act;
        my $succeeded = defined $self->_call('actions', @call) ? 'true' : 'false';
        $self->{pending} .= qq(["did","$mark",$succeeded]\n);
    }
    if (length $self->{pending} && $self->{up}) { local $self->{on_wire} = 1; $self->_collect; $self->_write }
    return $result;
}

sub _send {
    my ($self, $line, $name) = @_;
    my $is_taken = $self->_on_wire(sub {
        $self->_step(0) if _now() > $self->{read_at} || !$self->{up} && $self->{socket};
        $self->_collect;
        return 0 if $self->_is_full && !$self->_settle('sync');
        if ($self->{up} && defined $name && $self->{awaited}{$name}) {
            $self->{log} .= '["wait",' . substr $line, 1;
            local $self->{asking} = $self->_end;
            $self->_exchange_until(sub { $self->{done} >= $self->{asking} });
        } else {
            $self->{log} .= $line;
            $self->_write;
        }
        return 1;
    });
    return if $is_taken;
    $self->_complain('events after the client was closed are not checked') if $self->{closed};
    if ($self->{closed} || $self->_is_full) { $self->{dropped}++ } else { $self->{pending} .= $line }
    return;
}

sub _is_full { my ($self) = @_; return length($self->{log}) + length($self->{pending}) > $self->{capacity} }

sub _end { my ($self) = @_; return $self->{acknowledged} + length $self->{log} }

sub _collect {
    my ($self) = @_;
    $self->{log} .= substr $self->{pending}, 0, length $self->{pending}, '';
    my $lost = $self->{dropped} - $self->{dropped_told};
    return unless $lost && $self->{up};
    $self->{log} .= qq(["lost",$lost]\n);
    $self->{dropped_told} += $lost;
    return;
}

sub _settle {
    my ($self, $request) = @_;
    return 0 unless $self->{up};
    $self->_collect;
    $self->{log} .= qq(["$request"]\n);
    my $end = $self->_end;
    return $self->_exchange_until(sub { $self->{acknowledged} >= $end });
}

# One turn of the work that other clients leave to a thread. Only a monitor that has never
# failed to answer in time is waited for.
sub _step {
    my ($self, $wait) = @_;
    $self->_disconnect if $self->{socket} && !$self->{up} && _now() > $self->{dialled_at} + $self->{timeout};
    $self->_collect;
    $self->_exchange($wait);
    if (!$self->{socket}) { $self->{hung} ? $self->_dial : $self->_reconnect }
    $self->{read_at} = _now() + ($self->{socket} ? 0.001 : IDLE_SECONDS);
    return;
}

sub _reconnect {
    my ($self) = @_;
    $self->_exchange(0);
    return if $self->{up} || $self->{hung};
    $self->_dial unless $self->{socket};
    $self->_exchange_until(sub { $self->{up} });
    return;
}

sub _exchange_until {
    my ($self, $reached) = @_;
    my $moved_at = _now();
    while ($self->{socket} && !$reached->()) {
        if ($self->_exchange(IDLE_SECONDS)) {
            $moved_at = _now();
        } elsif (_now() - $moved_at > $self->{timeout}) {
            $self->{hung} = 1;
            $self->_disconnect;
        }
    }
    return $reached->();
}

sub _is_behind { my ($self) = @_; return length $self->{hello} || $self->{up} && $self->{sent} < $self->_end }

# A failure shows at the next read.
sub _write {
    my ($self) = @_;
    return 0 unless $self->_is_behind;
    my $data = $self->{hello} || substr $self->{log}, $self->{sent} - $self->{acknowledged}, 1 << 18;
    my $count = send($self->{socket}, $data, $NO_SIGNAL) or return 0;
    if ($self->{hello}) { substr $self->{hello}, 0, $count, '' } else { $self->{sent} += $count }
    return 1;
}

# Writes and reads once, and says whether anything moved.
sub _exchange {
    my ($self, $wait) = @_;
    my $socket = $self->{socket} or return 0;
    my $moved = $self->_write;
    if ($wait) {
        vec(my $readable = '', fileno $socket, 1) = 1;
        my $writable = $self->_is_behind ? $readable : undef;
        select $readable, $writable, undef, $wait;
    }
    my $count = sysread $socket, $self->{input}, 1 << 16, length $self->{input};
    return $moved if !defined $count && ($! == EAGAIN || $! == EWOULDBLOCK || $! == EINTR);
    return $self->_disconnect if !$count || length $self->{input} > 8 << 20;
    for my $line (split /\n/, substr $self->{input}, 0, rindex($self->{input}, "\n") + 1, '') {
        my $fields = eval { local $SIG{__DIE__}; $JSON->decode($line) };
        return $self->_disconnect unless ref $fields eq 'ARRAY' && @$fields;
        $self->_handle(map { JSON::PP::is_bool($_) ? 0 + $_ : $_ } @$fields);
        $moved = 1;
    }
    return $moved;
}

sub _handle {
    my ($self, $kind, $first, @rest) = @_;
    if ($kind eq 'done') {
        $self->{done} = $first;
    } elsif ($kind eq 'ask' && $first == $self->{asking}) {
        my ($question, @call) = @rest;
        my $answer = $self->_call('conditions', @call) // 'null';
        $self->{log} .= qq(["answer",$question,$answer]\n);
    } elsif ($kind eq 'act') {
        $self->{mark} = $first;
        push @{ $self->{due} }, [ $first, @rest ];
    } elsif ($kind eq 'ack' && $self->{acknowledged} < $first && $first <= $self->{sent}) {
        substr $self->{log}, 0, $first - $self->{acknowledged}, '';
        $self->{acknowledged} = $first;
    } elsif ($kind eq 'welcome' && $self->{acknowledged} <= $rest[0] && $rest[0] <= $self->_end) {
        my ($position, $clock, @awaited) = @rest;
        $self->{offset} = $clock - min(max($clock, $self->{greeted}), _micros());
        $self->{awaited} = { map { $_ => 1 } @awaited };
        @$self{qw(sent up hung)} = ($position, 1, 0);
    } elsif ($kind eq 'error') {
        $self->_complain($first);
    }
    return;
}

# Gives the callback's result as JSON, or nothing if it failed.
sub _call {
    my ($self, $kind, $name, @values) = @_;
    my $callback = $self->{$kind}{$name}
        or return $self->_complain("the script needs `$name`, which this program has not registered");
    @values = map { $self->{objects}{$_} // $_ } @values;
    return eval { $callback->(@values) ? 'true' : 'false' } // $self->_complain("`$name` failed: $@");
}

# Starts to connect, without waiting.
sub _dial {
    my ($self) = @_;
    my @targets;
    if ($self->{address} =~ /\Aunix:(.*)/s) {
        @targets = { family => AF_UNIX, addr => pack_sockaddr_un("$1") };
    } elsif (my ($host, $port) = $self->{address} =~ /\A\[?(.*?)\]?:([0-9]+)\z/) {
        (undef, @targets) = getaddrinfo($host, $port, { socktype => SOCK_STREAM });
    }
    for my $target (@targets) {
        socket my $socket, $target->{family}, SOCK_STREAM, 0 or next;
        binmode $socket;
        $socket->blocking(0);
        setsockopt $socket, IPPROTO_TCP, TCP_NODELAY, 1 if $target->{family} != AF_UNIX;
        connect $socket, $target->{addr} or $! == EINPROGRESS or next;
        # A local refusal is known at once, and the next address may do better.
        next if !defined send($socket, '', $NO_SIGNAL) && $!{ECONNREFUSED};
        my $token = _text($self->{token});
        $self->{hello} = qq(["hello",1,$token,"$self->{id}",$self->{acknowledged},"$self->{mark}"]\n);
        @$self{qw(socket greeted dialled_at)} = ($socket, _micros(), _now());
        last;
    }
    return;
}

sub _disconnect {
    my ($self) = @_;
    @$self{qw(socket up input hello)} = (undef, 0, '', '');
    return 0;
}

sub _complain {
    my ($self, $text) = @_;
    chomp $text;
    warn "simwatch: $text\n" if keys %{ $self->{complaints} } < COMPLAINTS && !$self->{complaints}{$text}++;
    return;
}

1;

__END__

=head1 NAME

Simwatch::Client - sends a program's events to C<simwatch serve>

=head1 SYNOPSIS

    my $client = Simwatch::Client->new;
    $client->condition(barred => sub { my ($user) = @_; $barred{$user} });
    $client->event('login', 'u1');

=head1 DESCRIPTION

It needs only core modules, and uses neither a thread nor a signal. So each event is written at once,
while reconnecting and the actions of timers wait for the next call. A monitor that is down or hung
never dies here, and delays the program by one timeout at most. Each process and each thread gets a
connection of its own.

=over

=item new(address => ..., token => ..., timeout => 2, capacity => 64 << 20)

The address is C<host:port> or C<unix:PATH>; it and the token default to C<SIMWATCH_ADDRESS> and
C<SIMWATCH_TOKEN>. The monitor may keep the program waiting for C<timeout> seconds, and C<capacity>
bytes of events are kept until it has acknowledged them.

=item condition($name, $code), action($name, $code)

Answers a system-side condition, or carries out a system-side action.

=item event($name, @values), event_at($seconds, $name, @values)

Sends an event, with its values in the script's order. It waits only if the script has a system-side
condition or action for the event.

=item sample(%signals), sample_at($seconds, %signals)

Sends the values that some signals have at one instant.

=item id_of($reference), end($id)

The value that stands for an object in events. Callbacks get the object in its place, and the monitor
is told when it is destroyed. C<end> says so for an id of your own.

=item declare($name, @parameters)

Has the monitor check that its script gives C<$name> these parameters, in this order.

=item doubt($why)

Says that something could not be watched, which keeps the report from passing.

=item poll($seconds)

Sleeps, while carrying out the actions of timers.

=item flush

Waits until the monitor has acknowledged all that was sent, and says whether it has.

=item unchecked

How many events and samples were dropped, or are not yet acknowledged.

=item close

Delivers what is left, and warns of events that went unchecked. It is called at exit.

=back

=cut
