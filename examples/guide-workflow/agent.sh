# A scripted stand-in for an agent, so that the example runs without a model.
cat >/dev/null
case $BRIDLE_ROLE/$BRIDLE_TASK_ID in
reviewer/*) echo 'CHOICE: enrich because the guide is short' ;;
*/draft) cat >GUIDE.md <<'TEXT' ;;
# Keeping a starter

Feed it equal weights of flour and water once a day. Keep it somewhere warm, loosely covered.
It is ready to bake with when it doubles within six hours of a feed.
TEXT
*/faq) echo 'Can it live in the fridge? Yes; feed it once a week.' >FAQ.md ;;
*/glossary) echo 'Feed: fresh flour and water, stirred in.' >GLOSSARY.md ;;
esac
