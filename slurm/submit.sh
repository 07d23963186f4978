#!/usr/bin/env bash
# Builds the memories of a film library as a job array, and answers their questions.
#
#   slurm/submit.sh RUN_FOLDER FILM_FOLDER TASKS QUESTIONS [SBATCH OPTION]...
#
# The film list, the questions and the number of tasks are fixed in RUN_FOLDER now, so that
#   sbatch --array=3 RUN_FOLDER/task.sbatch
# redoes just task 3's films, whatever has been added to the library since.
set -euo pipefail
[ $# -ge 4 ] || { sed -n '2,4s/^# \?//p' "$0" >&2; exit 2; }
run=$1 films=$(realpath "$2") tasks=$3 questions=$4
shift 4

mkdir "$run"
run=$(realpath "$run")
find -L "$films" -type f ! -name '.*' \
  -regextype posix-extended -iregex '.*\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|ts|m2ts|mts|vob|wmv|flv|ogv|3gp|mxf)' \
  -print0 | LC_ALL=C sort -z >"$run/films"
[ -s "$run/films" ] || { echo "no videos in $films" >&2; exit 1; }
cp "$questions" "$run/questions"

cat >"$run/task.sbatch" <<TASK
#!/usr/bin/env bash
#SBATCH --job-name=navqa
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --chdir="$PWD"
#SBATCH --output="$run/%a.log"
set -uo pipefail
run=$(printf %q "$run")
mapfile -d '' films <"\$run/films"
navqa build-memory "\${films[@]}" --shard "\$SLURM_ARRAY_TASK_ID/$((tasks))" -o "\$run/\$SLURM_ARRAY_TASK_ID.memories.jsonl"
built=\$?
# A film that failed is in the file with its error; a build that was stopped leaves no file.
[ -e "\$run/\$SLURM_ARRAY_TASK_ID.memories.jsonl" ] && [ \$built -le 1 ] || exit \$built
navqa answer "\$run/\$SLURM_ARRAY_TASK_ID.memories.jsonl" --questions "\$run/questions" \\
  -o "\$run/\$SLURM_ARRAY_TASK_ID.answers.jsonl"
TASK
sbatch --array="0-$((tasks - 1))" "$@" "$run/task.sbatch"
