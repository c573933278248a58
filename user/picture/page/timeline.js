// The panel of time: the heat map and the tracks, with the range that they choose.
import { attachBrush } from './brush.js';
import { byId, element, inputById } from './dom.js';
import { formatCount, formatPeriod, formatWeight } from './format.js';
import { HeatMap } from './heat_map.js';
import { matchingFunctions } from './search.js';
import { labelValue } from './selection.js';
import { memoized } from './state.js';
import { findStates, Processes, RUNNING, STATES } from './threads.js';
import { overlaps, parsePeriod, periodSetting } from './times.js';
import { Tracks } from './tracks.js';

/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {import('./state.js').ViewState} ViewState */
/** @typedef {import('./threads.js').Track} Track */
/** @typedef {import('./times.js').Events} Events */
/** @typedef {import('./times.js').Period} Period */
/** @typedef {import('./times.js').TimeHeader} TimeHeader */

/** Filters on other labels leave all tracks in place: they are what the next is chosen from. */
const NARROWS_TRACKS = ['comm', 'container', 'pod', 'cgroup'];
const ZOOM_OUT_FACTOR = 8;

export class Timeline {
  /**
   * @param {Profile} profile
   * @param {TimeHeader} time
   * @param {Events} events
   * @param {ViewState} state
   */
  constructor(profile, time, events, state) {
    this.profile = profile;
    this.time = time;
    this.events = events;
    this.state = state;
    this.isTime = profile.header.unit === 'nanoseconds';
    this.states = findStates(profile);
    this.processes = new Processes(profile, events, time.processes, this.states);
    this.whole = { start: time.recorded[0].start, end: time.recorded.slice(-1)[0].end };
    /** What the charts show. */
    this.axis = this.whole;
    /** @type {Period | null} What is chosen, or is being chosen. */
    this.range = null;
    /** The time that one sample stands for. */
    this.sampleLength = this.findSampleLength();
    this.heatSubject = '';
    this.heatMap = new HeatMap(this);
    this.tracks = new Tracks(this);
    this.parseAxis = memoized(parsePeriod);
    this.listTracks = memoized(
      (/** @type {Period} */ axis, /** @type {string[]} */ ...[order, query, wanted]) =>
        this.processes.listTracks(axis, order, query, JSON.parse(wanted).filter(
          (/** @type {string[]} */ [key]) => NARROWS_TRACKS.includes(key))));
    /** @type {(wanted: string, query: string, chosen: number, ...look: unknown[]) => void} */
    this.showHeat = memoized(this.fillHeat.bind(this));
    /** @type {(list: Track[], filter: string, look: string) => void} */
    this.showTracks = memoized(this.fillTracks.bind(this));
    byId('states').append(...STATES.filter((_, each) => this.states.includes(each))
      .map(name => element('span', '', element('span', `swatch ${name}`), name)));
    byId('periods').hidden = !time.periods.length;
    byId('periods').append(new Option(formatCount(time.periods.length, 'unusual period'), ''),
      ...time.periods.map(period => new Option(period.headline, periodSetting(period))));
    document.body.classList.add('has-times');
    this.listen();
  }

  findSampleLength() {
    const { weights, counts } = this.profile;
    let weight = 0, count = 0;
    this.states.forEach((state, sample) => {
      if (state !== RUNNING) return;
      weight += weights[sample];
      count += counts[sample];
    });
    return this.isTime && count ? weight / count / 1e6 : 1;
  }

  listen() {
    const { state } = this;
    for (const chart of [this.heatMap, this.tracks]) {
      attachBrush(chart, {
        preview: period => this.showRange(period),
        choose: (period, byKey) => state.set({ time: periodSetting(period) }, byKey ? 'time' : ''),
      });
    }
    for (const id of ['time', 'periods']) {
      byId(id).addEventListener('change', () => state.set({ time: inputById(id).value }));
    }
    byId('tracks-order').addEventListener('change', () =>
      state.set({ tracks: inputById('tracks-order').value }));
    byId('time-clear').addEventListener('click', () => this.clearRange());
    byId('time-in').addEventListener('click', () => this.zoomIn());
    byId('time-out').addEventListener('click', () => this.zoomOut());
    byId('show-timeline').addEventListener('click', () =>
      state.set({ timeline: state.get('timeline') ? '' : 'off' }));
    new ResizeObserver(() => state.onChange()).observe(byId('charts'));
  }

  /** @returns {Record<string, () => void>} */
  keys() {
    /** @param {string} id */
    const goTo = id => {
      this.state.set({ timeline: '' });
      byId(id).focus();
    };
    return {
      'm': () => goTo('heat'),
      'r': () => goTo('tracks'),
      '+': () => this.zoomIn(),
      '-': () => this.zoomOut(),
    };
  }

  /** @param {number} sample */
  labelsOf(sample) {
    return this.profile.header.labelSets[this.profile.labels[sample]];
  }

  /**
   * Whether the second sample can be the rest of the first's wait.
   * @param {number} first
   * @param {number} second
   */
  isSameWait(first, second) {
    const { frames, starts, ends } = this.profile;
    const [a, b] = [first, second].map(sample => frames.subarray(starts[sample], ends[sample]));
    return ends[first] === starts[first + 1] && this.states[first] === this.states[second] &&
      a.length === b.length && a.every((id, depth) => id === b[depth]);
  }

  /**
   * A line, unless the recording has no wall clock.
   * @param {number} time
   */
  clockTime(time) {
    const { epoch } = this.time;
    return epoch === undefined ? [] : [new Date(epoch + time).toLocaleString('sv')];
  }

  /** @param {Track} track */
  filterOf({ process, threads, isProcess }) {
    return isProcess ? { pid: String(process.record.pid), tid: '' } :
      { pid: '', tid: threads[0].tid };
  }

  /** @param {Track} track */
  isFilteredTo(track) {
    return Object.entries(this.filterOf(track)).every(([key, id]) => this.state.get(key) === id);
  }

  /** @param {Track} track */
  toggleFilter(track) {
    this.state.set(this.isFilteredTo(track) ? { pid: '', tid: '' } : this.filterOf(track));
  }

  /** @param {Period} period It may reach beyond the recording. */
  withinWhole({ start, end }) {
    return { start: Math.max(start, this.whole.start), end: Math.min(end, this.whole.end) };
  }

  /** @param {Period} period */
  chooseWithin(period) {
    this.state.set({ time: periodSetting(this.withinWhole(period)) });
  }

  clearRange() {
    this.state.set({ time: '' });
  }

  zoomIn() {
    if (this.range) this.state.set({ axis: periodSetting(this.range) });
  }

  zoomOut() {
    const { start, end } = this.axis, more = Math.ceil((end - start) * (ZOOM_OUT_FACTOR - 1) / 2);
    const axis = periodSetting(this.withinWhole({ start: start - more, end: end + more }));
    this.state.set({ axis: axis === periodSetting(this.whole) ? '' : axis });
  }

  /** @param {Period | null} range */
  showRange(range) {
    this.range = range;
    if (range) inputById('time').value = periodSetting(range);
    this.heatMap.paintOverlay();
    this.tracks.paintOverlay();
  }

  /**
   * Threads wait or run all the time, so their sum would be flat: the heat is of running.
   * @param {string} wanted Labels' keys and values, as JSON.
   * @param {string} query
   * @param {number} chosen
   */
  fillHeat(wanted, query, chosen) {
    const { header, labels, frames, starts, functions } = this.profile;
    /** @type {[string, string][]} */
    const filters = JSON.parse(wanted);
    const keeps = header.labelSets.map(
      set => filters.every(([key, value]) => labelValue(set, key) === value));
    const marked = query ? matchingFunctions(functions, query) :
      functions[chosen] && Uint8Array.from(functions, (_, id) => Number(id === chosen));
    const kept = new Uint8Array(labels.length);
    for (let sample = 0; sample < kept.length; sample++) {
      let at = starts[sample];
      while (marked && at < starts[sample + 1] && !marked[frames[at]]) at++;
      kept[sample] = Number(keeps[labels[sample]] && at < starts[sample + 1]);
    }
    const running = kept.map((is, sample) => Number(is && this.states[sample] === RUNNING));
    const waits = kept.includes(1) && !running.includes(1);
    this.heatSubject = (waits ? 'Waiting' : this.isTime ? 'Running' : 'Events') +
      (marked ? ` in ${query ? 'what was found' : functions[chosen].name}` : '');
    byId('heat-subject').textContent = this.heatSubject;
    this.heatMap.count(waits ? kept : running);
    this.heatMap.paint(query ? 'found' : 'heat');
  }

  /**
   * @param {Track[]} list
   * @param {string} filter The ids that the page is filtered to.
   */
  fillTracks(list, filter) {
    const { tracks } = this;
    tracks.setList(list);
    const row = filter ? list.findIndex(track => this.isFilteredTo(track)) : -1;
    if (row >= 0) tracks.reveal(row);
    tracks.paint();
  }

  /** What the reader must know of the range. */
  notes() {
    const { profile, events, range } = this;
    const text = this.state.get('time');
    if (!range) return text ? [`'${text}' is not START,STOP in seconds`] : [];
    const untimed = profile.total.after - (profile.allEvents || events).weight;
    return [`Shares are of ${formatPeriod(range)}${untimed > 0 ?
      `; ${formatWeight(this, untimed)} without a time is left out` : ''}`];
  }

  /**
   * @param {string} wanted
   * @param {string} query
   * @param {number} chosen
   */
  show(wanted, query, chosen) {
    const { state, whole } = this;
    const isOn = !state.get('timeline'), axis = this.parseAxis(state.get('axis'), whole);
    this.axis = axis && overlaps(axis, whole) ? axis : whole;
    this.range = parsePeriod(state.get('time'), whole);
    document.body.classList.toggle('shows-times', isOn);
    byId('show-timeline').setAttribute('aria-pressed', String(isOn));
    byId('time-in').toggleAttribute('disabled', !this.range);
    byId('time-clear').toggleAttribute('disabled', !state.get('time'));
    byId('time-out').toggleAttribute('disabled', this.axis === whole);
    byId('summary-scope').hidden = !this.range;
    inputById('time').value = inputById('periods').value = state.get('time');
    if (!inputById('periods').value) inputById('periods').value = '';
    inputById('tracks-order').value = state.get('tracks');
    if (!isOn) return;
    const { clientWidth, clientHeight } = byId('charts');
    const look = `${clientWidth} ${clientHeight} ${document.documentElement.className}`;
    this.showHeat(wanted, query, chosen, this.axis, look);
    this.showTracks(this.listTracks(this.axis, state.get('tracks'), state.get('find'), wanted),
      state.get('pid') + state.get('tid'), look);
    this.showRange(this.range);
  }
}
