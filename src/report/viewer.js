
// The 3D view. It draws its own pixels, as a cluster's remote desktop often has no WebGL. Tracks
// add their light, so that a few and a whole brain are both well exposed; vessels are solid.
"use strict";
(() => {
    const data = JSON.parse(document.getElementById("lines").textContent);
    const section = document.getElementById("viewer"), canvas = section.querySelector("canvas");
    const form = section.querySelector("form"), controls = form.elements;
    const pen = canvas.getContext("2d", {willReadFrequently: true}); // keeps it off the GPU
    const sides = data.box_mm.map(([low, high]) => high - low);
    const UNKNOWN = 255, GREY = 0x606060;

    // The layout is that of lines.c. Positions are in mm from the centre of the map.
    function unpack({lines, vertices, scales}) {
        const text = atob(vertices), count = text.length / 10, byte = at => text.charCodeAt(at);
        const positions = new Float32Array(3 * count), starts = new Uint8Array(count);
        const values = scales.map(() => new Uint8Array(count));
        for (let i = 0; i < count; i++) {
            for (let k = 0; k < 3; k++) {
                const share = (byte(10 * i + 2 * k) + 256 * byte(10 * i + 2 * k + 1)) / 65535;
                positions[3 * i + k] = (share - 0.5) * sides[k];
                values[k][i] = byte(10 * i + 6 + k);
            }
            starts[i] = byte(10 * i + 9);
        }
        const fill = level => Uint8Array.from(starts, (_, i) => 254 * level(3 * i));
        const rise = at => {
            const step = [0, 1, 2].map(k => positions[at + k] - positions[at + k - 3]);
            return 0.5 - 0.5 * Math.tanh(4 * step[2] / Math.hypot(...step));
        };
        const colourings = scales.map((scale, k) => ({...scale, levels: () => values[k]}))
            .filter(scale => scale.label && scale.high > scale.low);
        return {lines, count, positions, starts, values, scales, colourings,
                depths: () => fill(at => positions[at + 2] / sides[2] + 0.5), rises: () => fill(rise)};
    }

    const layers = {Tracks: unpack(data.tracks), Vessels: unpack(data.vessels)};
    layers.Tracks.colourings.splice(1, 0, {label: "Direction", low: "down", high: "up",
        stops: [0x2e9bff, 0xb8b8b8, 0xff5a30], levels: layers.Tracks.rises});
    for (const [name, layer] of Object.entries(layers)) {
        layer.colourings.push({label: "Depth (mm)", low: data.box_mm[2][0], high: data.box_mm[2][1],
            stops: data.tracks.scales[0].stops, levels: layer.depths});
        if (layer.count)
            controls.show.add(new Option(name));
    }
    if (!controls.show.length)
        return;
    section.hidden = false;
    controls.show.parentElement.hidden = controls.show.length < 2;

    const thinnest = sides.indexOf(Math.min(...sides));
    const isFlat = sides[thinnest] < 0.02 * Math.max(...sides);
    const faces = {side: [Math.PI / 2, 0], front: [0, 0], top: [0, Math.PI / 2]};
    const home = isFlat ? Object.values(faces)[thinnest] : [0.55, 0.3];
    let [yaw, pitch] = home, shift = [0, 0], spinning = false, asked = false;
    let layer, colouring, levels, palette, light, depths, image;

    function chooseColours() {
        colouring = layer.colourings[controls.colour.selectedIndex];
        levels = colouring.levels();
        palette = Float32Array.from({length: 3 * 256}, (_, i) => {
            const level = Math.floor(i / 3), channel = rgb => rgb >> (16 - 8 * (i % 3)) & 255;
            const {stops} = colouring, at = level / UNKNOWN * (stops.length - 1), stop = Math.floor(at);
            return level === UNKNOWN ? channel(GREY)
                : (stop + 1 - at) * channel(stops[stop]) + (at - stop) * channel(stops[stop + 1]);
        });
    }

    function chooseLayer() {
        layer = layers[controls.show.value];
        controls.colour.replaceChildren(...layer.colourings.map(({label}) => new Option(label)));
        const shown = layer.starts.reduce((sum, starts) => sum + starts, 0);
        const [some, things] = layer === layers.Tracks ? ["A sample of", "tracks"] : ["The widest", "segments"];
        controls.count.value = `${shown < layer.lines ? `${some} ${shown} of` : "All"} ${layer.lines} ${things}.`;
        chooseColours();
    }

    // Rows for across, down and away from the eye, in pixels per mm; then the centre's pixel.
    function camera(width, height) {
        const [c, s, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
        const turn = [[c, s, 0], [-s * sp, c * sp, cp], [s * cp, -c * cp, sp]];
        const across = Math.hypot(sides[0], sides[1]);
        const tall = Math.max(0.96 * sides[2] + 0.3 * across * !isFlat, sides[1]);
        const scale = 2 ** controls.zoom.value * 0.92 * Math.min(width / across, height / tall);
        return {scale, rows: turn.map(row => row.map(x => x * scale)),
                centre: [width / 2 + shift[0] * scale, height / 2 + shift[1] * scale, 0]};
    }

    // Calls draw(x, y, depth, vertex) at steps along each line that is in sight.
    function trace({rows, centre}, width, height, reach, draw) {
        const {count, positions, starts} = layer;
        const [[xx, xy, xz], [yx, yy, yz], [zx, zy, zz]] = rows, [cx, cy] = centre;
        const [x0, x1, y0, y1, z0, z1] = [..."xyz"].flatMap((name, k) =>
            clipOf(name).map((share, end) => (share - 0.5 + (end ? 1e-6 : -1e-6)) * sides[k]));
        let px = 0, py = 0, pz = 0, wasInside = false;
        for (let i = 0; i < count; i++) {
            const a = positions[3 * i], b = positions[3 * i + 1], c = positions[3 * i + 2];
            const inside = a >= x0 && a <= x1 && b >= y0 && b <= y1 && c >= z0 && c <= z1;
            const x = cx + xx * a + xy * b + xz * c, y = cy + yx * a + yy * b + yz * c;
            const z = zx * a + zy * b + zz * c, r = reach(i);
            if (inside && wasInside && !starts[i] && Math.max(x, px) > -r && Math.max(y, py) > -r &&
                Math.min(x, px) < width + r && Math.min(y, py) < height + r) {
                const length = Math.sqrt((x - px) ** 2 + (y - py) ** 2 + 0.1 * (z - pz) ** 2);
                const steps = Math.ceil(length / Math.max(1, r / 3));
                for (let step = 0.5; step < steps; step++) {
                    const t = step / steps;
                    draw(px + t * (x - px), py + t * (y - py), pz + t * (z - pz), i, length / steps);
                }
            }
            px = x, py = y, pz = z, wasInside = inside;
        }
    }

    function paintTracks(view, width, height, pixels) {
        const farthest = view.scale * Math.hypot(...sides) / 2, sums = light.fill(0);
        const add = (at, weight, colour) => {
            sums[at] += weight * palette[colour];
            sums[at + 1] += weight * palette[colour + 1];
            sums[at + 2] += weight * palette[colour + 2];
            sums[at + 3] += weight;
        };
        trace(view, width, height, () => 1, (x, y, z, i, length) => {
            if (!(x >= 0 && y >= 0 && x < width - 1 && y < height - 1))
                return;
            const weight = length * (1 - 0.7 * z / farthest) ** 2, colour = 3 * levels[i];
            const at = 4 * ((y | 0) * width + (x | 0)), u = x - (x | 0), v = y - (y | 0);
            add(at, weight * (1 - u) * (1 - v), colour);
            add(at + 4, weight * u * (1 - v), colour);
            add(at + 4 * width, weight * (1 - u) * v, colour);
            add(at + 4 * width + 4, weight * u * v, colour);
        });
        let total = 0, squares = 0;
        for (let at = 3; at < sums.length; at += 4)
            total += sums[at], squares += sums[at] ** 2;
        const typical = 0.35 * squares / total / 2 ** controls.light.value;
        for (let at = 0; at < sums.length; at += 4) {
            const weight = sums[at + 3], gain = 1.25 / (weight + typical);
            if (weight > 0)
                for (let c = 0; c < 3; c++)
                    pixels[at + c] = sums[at + c] * gain;
        }
    }

    function paintVessels(view, width, height, pixels) {
        const farthest = view.scale * Math.hypot(...sides) / 2, diameters = layer.values[0];
        const perLevel = view.scale * layer.scales[0].high / 254 / 2000;
        const radius = i => Math.max(diameters[i] === UNKNOWN ? 0 : diameters[i] * perLevel, 0.8);
        const gain = 1.3 ** controls.light.value;
        depths.fill(Infinity);
        trace(view, width, height, radius, (x, y, z, i) => {
            const r = radius(i), colour = 3 * levels[i], fog = gain * (0.9 - 0.45 * z / farthest);
            for (let row = Math.max(Math.ceil(y - r), 0); row <= y + r && row < height; row++)
                for (let col = Math.max(Math.ceil(x - r), 0); col <= x + r && col < width; col++) {
                    const bulge = Math.sqrt(r * r - (col - x) ** 2 - (row - y) ** 2);
                    const at = row * width + col, shade = fog * (0.3 + 0.7 * (bulge / r) ** 2);
                    if (!(z - bulge < depths[at]))
                        continue;
                    depths[at] = z - bulge;
                    for (let c = 0; c < 3; c++)
                        pixels[4 * at + c] = shade * palette[colour + c];
                }
        });
    }

    const clipOf = name => [0, 1].map(end => +controls[name + end].value).sort((a, b) => a - b);
    const short = value => typeof value === "number" ? `${+value.toPrecision(3)}` : value;

    // The edges of the clipped box, with an axis's name beside one of its edges.
    function drawBox({rows, centre}, unit) {
        const clips = [..."xyz"].map(clipOf);
        const project = shares => [0, 1].map(d =>
            shares.reduce((sum, share, k) => sum + rows[d][k] * (share - 0.5) * sides[k], centre[d]));
        const corner = bits => project(clips.map((clip, k) => clip[bits >> k & 1]));
        pen.strokeStyle = "#ffffff26";
        pen.fillStyle = "#98a1ad";
        pen.beginPath();
        for (let k = 0; k < 3; k++) {
            const edges = [0, 1, 2, 3, 4, 5, 6, 7].filter(bits => !(bits >> k & 1))
                .map(bits => [corner(bits), corner(bits | 1 << k)]);
            edges.forEach(([from, to]) => (pen.moveTo(...from), pen.lineTo(...to)));
            const outward = ([from, to]) => k < 2 ? from[1] + to[1] : -from[0] - to[0];
            const [from, to] = edges.reduce((a, b) => outward(b) > outward(a) ? b : a);
            if (Math.hypot(to[0] - from[0], to[1] - from[1]) > 40 * unit)
                pen.fillText("xyz"[k], (from[0] + to[0]) / 2 - 14 * unit, (from[1] + to[1]) / 2 + 14 * unit);
            controls["xyz"[k]].value = clips[k].map(share =>
                +(data.box_mm[k][0] + share * sides[k]).toFixed(1)).join(" to ") + " mm";
        }
        pen.stroke();
    }

    function drawBars({scale}, width, height, unit) {
        const most = 140 * unit / scale, decade = 10 ** Math.floor(Math.log10(most));
        const bar_mm = decade * [5, 2, 1].find(digit => digit * decade <= most * 1.001);
        const y = height - 36 * unit, right = width - 28 * unit, left = right - 150 * unit;
        const write = (text, x, lines, textAlign) =>
            Object.assign(pen, {textAlign}).fillText(text, x, y + lines * 16 * unit);
        pen.fillStyle = "#fff";
        pen.fillRect(24 * unit, y + 2 * unit, bar_mm * scale, 3 * unit);
        write(bar_mm < 1 ? `${short(1000 * bar_mm)} µm` : `${bar_mm} mm`, 24 * unit, 1.4, "left");
        write(colouring.label, right, -0.5, "right");
        write(short(colouring.low), left, 1.4, "left");
        write(short(colouring.high), right, 1.4, "right");
        pen.fillStyle = pen.createLinearGradient(left, 0, right, 0);
        colouring.stops.forEach((rgb, i, all) =>
            pen.fillStyle.addColorStop(i / (all.length - 1), `#${rgb.toString(16).padStart(6, 0)}`));
        pen.fillRect(left, y, right - left, 7 * unit);
    }

    function draw() {
        const unit = Math.min(devicePixelRatio, 1.5);
        const [width, height] = [canvas.clientWidth, canvas.clientHeight]
            .map(size => Math.max(Math.round(size * unit), 1));
        if (image?.width !== width || image?.height !== height) {
            Object.assign(canvas, {width, height});
            image = pen.createImageData(width, height);
            light = new Float32Array(4 * width * height);
            depths = new Float32Array(width * height);
        }
        const view = camera(width, height);
        new Uint32Array(image.data.buffer).fill(0xff000000);
        (layer === layers.Tracks ? paintTracks : paintVessels)(view, width, height, image.data);
        pen.putImageData(image, 0, 0);
        pen.font = `${13 * unit}px system-ui, sans-serif`;
        drawBox(view, unit);
        drawBars(view, width, height, unit);
    }

    function redraw() {
        if (!asked)
            requestAnimationFrame(() => {
                asked = false;
                draw();
                if (spinning)
                    turn(-1, 0);
            });
        asked = true;
    }

    function turn(across, down) {
        yaw -= across * 0.008;
        pitch = Math.min(Math.max(pitch + down * 0.008, -Math.PI / 2), Math.PI / 2);
        redraw();
    }

    let held = null; // the pointer's last place
    canvas.onpointerdown = event => {
        held = [event.clientX, event.clientY];
        if (event.isTrusted)
            canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointerup = canvas.onpointercancel = () => held = null;
    canvas.onpointermove = ({clientX, clientY, shiftKey}) => {
        if (!held)
            return;
        const moved = [clientX - held[0], clientY - held[1]];
        const {scale} = camera(canvas.clientWidth, canvas.clientHeight);
        held = [clientX, clientY];
        if (shiftKey)
            shift = shift.map((mm, d) => mm + moved[d] / scale);
        turn(...shiftKey ? [0, 0] : moved);
    };
    canvas.onwheel = event => {
        if (document.activeElement !== canvas && !event.ctrlKey)
            return; // the page is being scrolled
        event.preventDefault();
        controls.zoom.value -= Math.sign(event.deltaY) * 0.15;
        redraw();
    };
    canvas.onkeydown = event => {
        const step = {ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15]}[event.key];
        if (step) {
            event.preventDefault();
            turn(...step);
        }
    };
    form.oninput = ({target}) => {
        ({show: chooseLayer, colour: chooseColours})[target.name]?.();
        redraw();
    };
    for (const [name, face] of Object.entries(faces))
        controls[name].onclick = () => ([yaw, pitch] = face, redraw());
    controls.spin.onclick = () => {
        controls.spin.setAttribute("aria-pressed", spinning = !spinning);
        redraw();
    };
    controls.home.onclick = () => {
        form.reset();
        [yaw, pitch] = home, shift = [0, 0];
        chooseLayer();
        redraw();
    };
    controls.save.onclick = () =>
        Object.assign(document.createElement("a"), {href: canvas.toDataURL(), download: "3d.png"}).click();
    addEventListener("resize", redraw);
    chooseLayer();
    draw();
})();
