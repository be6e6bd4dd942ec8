package doctor

func (r *Report) checkVolumeHints(taken bool) {
	const name = "volume hints"
	if taken {
		r.note(name, OK, "the filters allow same_host_volume_id")
	} else {
		r.note(name, Failed, "every boot with same_host_volume_id fails: add VolumeAffinityFilter to enabled_filters")
	}
}

func (d Doctor) checkResize(r *Report) {
	const name = "resize"
	switch {
	case d.ResizesOnSameHost:
		r.note(name, OK, "Nova may resize a server on the host that holds its data")
	case d.NovaConf == nil:
		r.note(name, Untested,
			"Nova's API does not tell whether it has allow_resize_to_same_host; give --config nova.conf")
	default:
		r.note(name, Warning, "set [DEFAULT] allow_resize_to_same_host = true for nova-api, or each resize "+
			"takes a server away from its data, and a strict-local one cannot be resized")
	}
}
