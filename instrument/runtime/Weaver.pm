# Puts hooks around a program's subroutines as they are loaded. No file of the program changes.
package Simwatch::Weaver;

use v5.14;
use warnings;

use Scalar::Util qw(blessed set_prototype);
use Simwatch::Client;

my $client = Simwatch::Client->new;
my (@hooks, $has_actions);
# Set while a condition or a hook calls the program, which then raises no events.
our $is_looking;
# How many files are being loaded.
our $loading = 0;

sub client { return $client }

sub condition {
    my ($name, $answer) = @_;
    return $client->condition($name => sub { local $is_looking = 1; $answer->(@_) });
}

sub action {
    $has_actions = 1;
    return $client->action(@_);
}

sub hook { push @hooks, {@_}; return }

sub _fire {
    my ($hook, $result, @arguments) = @_;
    return if $is_looking;
    local ($@, $!, $_);
    my $first = $arguments[0];
    my $is_invocant = defined $first && (blessed $first || !ref $first) && UNIVERSAL::isa($first, $hook->{package});
    my $target = $hook->{has_target} || $is_invocant ? shift @arguments : undef;
    $target = $result if $hook->{method} eq 'new' && $hook->{moment} eq 'return';
    # If this fails the event is still sent, so that the monitor counts it as unchecked.
    my @values = (undef);
    eval { local ($is_looking, $SIG{__DIE__}) = 1; @values = $hook->{values}->($target, $result, @arguments); 1 }
        or $hook->{has_failed}++
        or print STDERR "simwatch: no values for `$hook->{event}`: $@";
    return $client->event($hook->{event}, @values);
}

sub _wrap {
    my ($hook, $original) = @_;
    return sub {
        # With no thread of its own, the client can carry out a timer's action only now.
        if ($has_actions && !$is_looking) { local ($@, $!); $client->poll(0) }
        if ($hook->{moment} eq 'entry') {
            _fire($hook, undef, @_);
            goto &$original;
        }
        my ($context, @arguments) = (wantarray, @_);
        my @results;
        my $call = sub {
            if ($context) { @results = &$original }
            elsif (defined $context || $hook->{has_result}) { $results[0] = &$original }
            else { &$original }
            return 1;
        };
        if ($hook->{moment} eq 'return') {
            &$call;
            _fire($hook, $results[0], @arguments);
        } else {
            my $error;
            my $has_returned = do { local $@; eval { &$call } or ($error = $@, 0)[1] };
            _fire($hook, $error, @arguments), die $error unless $has_returned;
        }
        return $context ? @results : $results[0];
    };
}

sub _place {
    # A package that is still being compiled may yet override what it inherits.
    my $is_settled = !$loading && ${^GLOBAL_PHASE} ne 'START';
    for my $hook (grep { !$_->{is_placed} } @hooks) {
        no strict 'refs';
        no warnings 'redefine';
        my $name = "$hook->{package}::$hook->{method}";
        my $original = defined &$name ? \&$name : $is_settled && UNIVERSAL::can($hook->{package}, $hook->{method});
        next unless $original;
        *$name = &set_prototype(_wrap($hook, $original), prototype $original);
        $hook->{is_placed} = 1;
    }
    return;
}

{
    my $require = defined &CORE::GLOBAL::require ? \&CORE::GLOBAL::require : sub { CORE::require($_[0]) };
    no warnings qw(once redefine);
    *CORE::GLOBAL::require = sub {
        my $result = do { local $loading = $loading + 1; $require->($_[0]) };
        _place();
        return $result;
    };
}

INIT { _place() }

my $process = $$;

END {
    local $?;
    # The child of a fork need not load all that its parent does.
    for my $hook (grep { !$_->{is_placed} && $$ == $process } @hooks) {
        my $why = "`$hook->{event}` was not watched: no $hook->{package}::$hook->{method} was loaded";
        print STDERR "simwatch: $why\n";
        $client->doubt($why);
    }
}

1;
