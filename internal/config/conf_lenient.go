package config

// Some of Nova's options matter little or not at all until nova_rpc.mode is on. Nova may accept a
// value of theirs that Berth cannot, such as one that refers to a default that only Nova knows.

// skippedLine is a line of a .conf file that a lenient option could not take.
type skippedLine struct {
	option *option
	origin origin
	err    error
}

// set applies a line. A lenient option that cannot take it stays as it was.
func (r *confReader) set(o *option, e confEntry) error {
	if !o.is("multi") && r.last[e.confKey()].origin != e.origin {
		return nil // A later line wins, so this one is not even expanded.
	}
	s, err := r.expand(o, e)
	if err == nil && o.lenient && !o.is("whole") { // Any text is a whole item.
		_, err = o.decode(s)
	}
	switch {
	case err == nil:
		return r.layers.set(o, s)
	case !o.lenient:
		return err
	case len(r.layers.skipped) < maxWarnings:
		r.layers.skipped = append(r.layers.skipped, skippedLine{o, e.origin, err})
	}
	return nil
}

// errorsOfSkipped reports the skipped lines if nova_rpc.mode is on, but for those that a stronger layer replaced.
func (l *layers) errorsOfSkipped(c *Config) (errs []error) {
	for _, line := range l.skipped {
		replaced := l.origins[line.option.key()].rank > line.origin.rank
		if c.NovaRPC.Mode != RPCOff && !replaced {
			errs = append(errs, line.err)
		}
	}
	return errs
}
