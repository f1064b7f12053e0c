#!/bin/sh
# The experiments of docs/studies.md. An interrupted one resumes where it stopped.
#
#     run.sh DATA OUT [STEP...]
#
# DATA holds the real recordings: annotated/mdb, instruments and noise.
# The steps are data, svm, timbre-single, timbre-multi and mcfee2015; by default, all in turn.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 DATA OUT [STEP...]" >&2; exit 2; }
here=$(dirname "$0") data=$1 out=$2 fonts=${SOUND_FONTS:-/usr/share/sounds/sf2}
shift 2
[ $# -gt 0 ] || set -- data svm timbre-single timbre-multi mcfee2015
export OMP_NUM_THREADS=1

study() {
    model=$1
    shift
    muda2 study "$@" --model "$model" --out "$out/$model" --cache "$out/cache" --workers 0 \
        --degrade phone-recording radio live
}

on_stand_in() {
    study "$@" --layout irmas --test "$out/stand-in/tim" "$data/instruments" --test-layout folders
}

fluid=$out/stand-in/fluid
for step; do
    case $step in
    data)
        python "$here/render_stand_in.py" "$fonts/FluidR3_GM.sf2" "$fluid" --songs 30 --seed 0
        python "$here/render_stand_in.py" "$fonts/TimGM6mb.sf2" "$out/stand-in/tim" --songs 15 --seed 1
        python "$here/remix_stems.py" "$data/annotated/mdb" "$out/remixes" --mixes 30 ;;
    svm)
        on_stand_in svm "$fluid" --recipes bhardwaj2017-svm bhardwaj2017-noise \
            bhardwaj2017-convolution bhardwaj2017-pitch bhardwaj2017-stretch bhardwaj2017-compression ;;
    timbre-single)
        on_stand_in timbre-single "$fluid" --recipes bhardwaj2017 \
            --width 0.25 --updates 1200 --learning-rate 0.003 --splits 4 ;;
    timbre-multi)
        on_stand_in timbre-multi "$fluid" --recipes bhardwaj2017 \
            --width 0.25 --updates 1200 --learning-rate 0.03 --splits 4 ;;
    mcfee2015)
        study mcfee2015 "$out/remixes" --layout medleydb --noise "$data/noise" \
            --recipes mcfee2015-p mcfee2015-pt mcfee2015-ptb mcfee2015-ptbc \
            --width 0.33 --updates 300 --learning-rate 0.003 --splits 10 ;;
    *)
        echo "$step: no such step" >&2
        exit 2 ;;
    esac
done
