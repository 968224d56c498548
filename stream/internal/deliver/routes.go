package deliver

import (
	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/settings"
)

// RememberLogin keeps a URL's password in memory, for the deliveries to that URL. The state never stores a password.
func (p *Dispatcher) RememberLogin(url string) {
	if address, err := sinks.ParseAddress(url); err == nil && address.HasPassword() {
		p.tasks.setLogin(address.String(), url)
	}
}

// RouteOf returns a delivery's route, with the password that the state does not keep.
func (p *Dispatcher) RouteOf(d *batch.DeliveryState) (r settings.Route, err error) {
	sink := d.Target.Sink
	if _, configured := p.config.Sinks[sink]; d.Direct || !configured {
		sink = p.loginFor(d)
	}
	if sink == "" {
		return r, fault.Code("password_not_stored").Usagef("the password of %s is not stored: give that URL again, with --sink", d.URL)
	}
	r, err = settings.FindSink(p.config.Settings, sink)
	name := r.Sink
	r.Target, r.Direct = d.Target, d.Direct
	r.Sink = name
	return r, err
}

// loginOf returns the URL with the password that a loader needs for a route, and has no configuration for. Usually it is empty.
func (p *Dispatcher) loginOf(d *batch.DeliveryState, r settings.Route) string {
	if _, configured := p.config.Sinks[d.Target.Sink]; configured && !d.Direct || !r.Address.HasPassword() {
		return ""
	}
	return p.loginFor(d)
}

// RoutesOf is [Dispatcher.RouteOf] for several deliveries.
func (p *Dispatcher) RoutesOf(deliveries []*batch.DeliveryState) (routes []settings.Route, _ error) {
	for _, d := range deliveries {
		r, err := p.RouteOf(d)
		if err != nil {
			return nil, err
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// loginFor returns the delivery's URL with its password, or "" if it needs one that is not known.
func (p *Dispatcher) loginFor(d *batch.DeliveryState) string {
	if given, err := sinks.ParseAddress(p.config.Login); err == nil && given.Database() == d.Database {
		return p.config.Login
	}
	for _, s := range p.config.Sinks {
		if configured, _ := sinks.ParseAddress(s.URL); configured.String() == d.URL {
			return s.URL
		}
	}
	if login := p.tasks.login(d.URL); login != "" || d.Password {
		return login
	}
	return d.URL
}
